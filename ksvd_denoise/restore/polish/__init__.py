"""The last stage: a small convolutional network, trained offline, corrects the refined planes."""
