"""Video files, frame by frame, through PyAV. Only `completeness` can be imported without the extra `video`."""
