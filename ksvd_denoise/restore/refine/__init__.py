"""Non-local refinement: group similar patches, and denoise each group by a ridge regression on the guide."""
