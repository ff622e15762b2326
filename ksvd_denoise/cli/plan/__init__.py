"""What a run will read and write, worked out and checked with no picture read."""
