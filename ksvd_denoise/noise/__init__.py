"""Measure the noise of a picture, and turn its pixels into planes of white noise and back."""
