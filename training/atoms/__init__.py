"""Training of the built-in atoms, from which K-SVD starts."""
