"""A picture of a dictionary's atoms."""

import math

import numpy as np

from ..restore.dictionary import Dictionary

ATOM_SIDE = 32  # about as many pixels as an atom is enlarged to
GAP = 2
PAPER = 255


def draw_atlas(dictionary: Dictionary) -> np.ndarray:
    """A grey uint8 picture: a sheet of atoms for each plane, with the most used first in reading order."""
    zoom = max(1, ATOM_SIDE // dictionary.patch_size // (2 if dictionary.patch_depth > 1 else 1))
    sheets = [draw_sheet(dictionary, plane, zoom=zoom, gap=GAP) for plane in range(len(dictionary.atoms))]
    return _tile(np.stack(sheets), columns=min(len(sheets), 3), gap=ATOM_SIDE // 2)


def draw_sheet(dictionary: Dictionary, plane: int, *, gap: int, zoom: int = 1, most: int | None = None) -> np.ndarray:
    """One plane's atoms, each at full contrast about mid grey. An atom with depth is a row of its slices."""
    atoms = dictionary.atoms[plane][np.argsort(-dictionary.usage[plane], kind="stable")[:most]]
    reach = np.abs(atoms).max(axis=1, keepdims=True).clip(min=np.finfo(np.float32).tiny)
    depth = dictionary.patch_depth
    cells = np.rint(127.5 + 127.5 * atoms / reach).astype(np.uint8).reshape(-1, *dictionary.patch_shape)
    rows = np.stack([_tile(slices, depth, gap=1) for slices in cells.repeat(zoom, axis=2).repeat(zoom, axis=3)])
    return _tile(rows, math.ceil(math.sqrt(len(rows) / depth)), gap if depth == 1 else 3 * gap)


def _tile(cells: np.ndarray, columns: int, gap: int) -> np.ndarray:
    rows = math.ceil(len(cells) / columns)
    padded = np.pad(cells, ((0, rows * columns - len(cells)), (0, gap), (0, gap)), constant_values=PAPER)
    _, height, width = padded.shape
    grid = padded.reshape(rows, columns, height, width).swapaxes(1, 2)
    return grid.reshape(rows * height, columns * width)[:-gap, :-gap].copy()
