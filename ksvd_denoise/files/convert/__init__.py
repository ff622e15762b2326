"""Changes to a picture that the user or the output's format asks for."""
