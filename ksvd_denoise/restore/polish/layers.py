"""The network's shape: 3x3 convolutions of places, which are squares of 2x2 pixels.

The first layer starts a trunk, and the last reads the correction from it. Between them, each block adds to the trunk
a convolution of GATES products: a filter's response, times another's that is clipped to -1 to 1. Only the clipped
ones have a bias, so a picture with no detail and no noise gets no correction.
"""

from pathlib import Path

ONE = 512  # as a 16-bit value
TRUNK, GATES, N_BLOCKS = 32, 16, 8
N_LAYERS = 2 * N_BLOCKS + 2
N_PLANES = {"grey": 1, "colour": 3, "camera": 3}
"""The networks, by name: "colour" is for white noise, and "camera" for any other in colour."""


def weights_of(name: str) -> Path:
    """The file holds layer n's (outputs, rows x columns x inputs) as "n", and the blocks' "biases"."""
    return Path(__file__).with_name(f"{name}.npz")


def layers_for(n_planes: int) -> list[tuple[int, int]]:
    """Their inputs and outputs. A plane has two inputs for each of a place's four pixels."""
    return [(8 * n_planes, TRUNK), *[(TRUNK, 2 * GATES), (GATES, TRUNK)] * N_BLOCKS, (TRUNK, 4 * n_planes)]
