"""What was done to a pixel besides denoising it, in arrays of uint8 that are 0 elsewhere."""

FILLED, REPAIRED = 1, 2
