"""Planes of white noise in, clean planes out: sparse coding of patches, then non-local refinement."""
