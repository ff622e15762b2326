"""Make the weights of the noise network from simulated pictures: `python -m training.noise`."""
