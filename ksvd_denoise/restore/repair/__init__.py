"""Find pixels that are wrong, and fill in pixels that are missing."""
