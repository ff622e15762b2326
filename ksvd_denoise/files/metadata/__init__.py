"""What a file says about its picture, and the parsers that carry it unchanged."""
