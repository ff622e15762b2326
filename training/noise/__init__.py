"""Make the weights of the noise regressor from simulated pictures: `python -m training.noise`."""
