"""Training of the last stage, which corrects what K-SVD and the refinement give."""
