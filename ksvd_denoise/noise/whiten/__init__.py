"""Turn pixels into planes of even, white noise, and denoised planes back into pixels."""
