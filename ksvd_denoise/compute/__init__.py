"""What the kernels run on: compilation, vector instructions and threads."""
