"""Signals and dictionaries, with no notion of images: pursuit, atom updates and the K-SVD loop."""
