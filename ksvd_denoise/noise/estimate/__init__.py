"""Read the noise of a picture from a sample of it. Nothing here changes a pixel."""
