"""Fill holes: smoothly at first, and then by denoising ever less and putting the known pixels back each time."""

from collections.abc import Callable

import numpy as np

from ...compute.filters import block_sums
from ...compute.jit import kernel

Denoise = Callable[[np.ndarray, float], None]  # works in place on (channels, rows, columns), with this sigma

_SWEEPS = 40
_FIRST_SIGMA, _LAST_SIGMA = 0.13, 0.009  # of the picture's contrast
_STEPS_AT_THE_NOISE = 3
_MOMENTUM = 0.75
_CELL, _AROUND = 32, 16  # pixels: the squares that are worked on, and how much of their surroundings
_BLOCK = _CELL + 2 * _AROUND
_FEW = 8  # holes in a cell, for which the smooth filling is nearly as good
_CHEAP = 12  # cells


def fill_smoothly(planes: np.ndarray, unknown: np.ndarray) -> None:
    """Move the unknown values of (channels, rows, columns), which hold a rough guess, toward the least curvature."""
    for plane, flags in zip(planes, unknown, strict=True):
        _relax(plane, *np.nonzero(flags))


def fill_with_detail(
    planes: np.ndarray,
    unknown: np.ndarray,
    holes: np.ndarray,
    levels: tuple[float, float],
    steps: int,
    denoise: Denoise,
) -> None:
    """Improve on `fill_smoothly` near `holes` (rows, columns). `levels` are the picture's contrast and its noise."""
    counts = block_sums(holes, (_CELL, _CELL))
    cells = np.argwhere(counts >= (1 if np.count_nonzero(counts) <= _CHEAP else _FEW)) * _CELL
    if len(cells) * _BLOCK**2 >= holes.size:
        _alternate(planes, unknown, levels, steps, denoise)
    elif len(cells):  # the few places are laid side by side, as one small picture
        across = int(len(cells) ** 0.5)
        corners = np.resize(cells, (-(-len(cells) // across), across, 2))
        offsets = np.arange(_BLOCK) - _AROUND
        rows = np.abs(corners[:, None, :, None, 0] + offsets[:, None, None])
        columns = np.abs(corners[:, None, :, None, 1] + offsets)
        at = np.s_[:, rows.clip(max=holes.shape[0] - 1), columns.clip(max=holes.shape[1] - 1)]
        sheet, flags = (each[at].reshape(len(each), len(corners) * _BLOCK, -1) for each in (planes, unknown))
        _alternate(sheet, flags, levels, steps, denoise)
        for number, (top, left) in enumerate(cells):
            target, (row, column) = planes[:, top : top + _CELL, left : left + _CELL], divmod(number, across)
            found = sheet[:, row * _BLOCK + _AROUND :, column * _BLOCK + _AROUND :]
            target[:] = found[:, : target.shape[1], : target.shape[2]]


def _alternate(
    planes: np.ndarray, unknown: np.ndarray, levels: tuple[float, float], steps: int, denoise: Denoise
) -> None:
    (contrast, noise), before = levels, planes.copy()
    sigmas = np.geomspace(_FIRST_SIGMA * contrast, _LAST_SIGMA * contrast, steps)
    steps = min(int(np.count_nonzero(sigmas > noise)) + _STEPS_AT_THE_NOISE, steps)
    for number, sigma in enumerate(sigmas[:steps], 1):
        estimate = planes.copy()
        denoise(estimate, max(float(sigma), noise))
        # Each step moves the holes only a little, so they are carried on in the direction that they took.
        np.copyto(planes, estimate + np.float32(_MOMENTUM * (number < steps)) * (estimate - before), where=unknown)
        before = estimate


@kernel
def _relax(plane: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    """Gauss-Seidel sweeps of the biharmonic equation, with the edges repeated."""
    last_row, last_column = plane.shape[0] - 1, plane.shape[1] - 1
    for _ in range(_SWEEPS):
        for index in range(len(rows)):
            row, column = rows[index], columns[index]
            up, down, left, right = (
                max(row - 1, 0),
                min(row + 1, last_row),
                max(column - 1, 0),
                min(column + 1, last_column),
            )
            beside = plane[up, column] + plane[down, column] + plane[row, left] + plane[row, right]
            diagonal = plane[up, left] + plane[up, right] + plane[down, left] + plane[down, right]
            further = plane[max(row - 2, 0), column] + plane[min(row + 2, last_row), column]
            further += plane[row, max(column - 2, 0)] + plane[row, min(column + 2, last_column)]
            plane[row, column] = (8 * beside - 2 * diagonal - further) / 20
