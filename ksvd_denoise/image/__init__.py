"""What an array means: its axes, the pixels that hold data, and rectangles of it."""
