"""What makes the atoms and the noise weights that the package ships. Not installed."""
