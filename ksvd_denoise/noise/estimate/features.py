"""Gather from a layer's pixels all that the regressor reads, free of the picture's scale and offset."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...image.cutout import Cutout
from ...restore.pyramid import halve
from ..patches import spread_values
from ..whiten.colour import is_grey, to_luma_chroma
from ..whiten.gaps import fill_missing
from ..whiten.scale import Scale
from ..whiten.variance import Variance
from .evidence import Piece, cell_shares, constant_cells, usable_patches
from .shot import ShotFit, fit_shot_noise
from .spectra import SIDE
from .statistics import TINY, Summary, blockiness, sameness, summarise

PATCHES = (3000, 2000, 1500)  # read at each scale
SMALLEST = SIDE << (len(PATCHES) - 1)  # the side of a cutout that holds a patch at every scale


class Features(NamedTuple):
    """What was read from a layer."""

    values: np.ndarray  # a row for each plane; grey stored as RGB has one
    reference: float  # the level that the features are relative to, in the picture's units
    shot: ShotFit  # in the picture's units
    blockiness: float


def features_of(cutouts: Sequence[Cutout]) -> Features | None:
    """Read cutouts of at least `SMALLEST` pixels a side. None if nothing in them varies."""
    if cutouts[0].pixels.shape[2] == 3 and is_grey(cutouts):
        cutouts = [cutout._replace(pixels=cutout.pixels[..., :1]) for cutout in cutouts]
    values = spread_values(cutouts)
    if not len(values):
        return None
    centre, unit = float(values[len(values) // 2]), _range_of(values)
    planes, missing = zip(*(Scale(centre, unit).to_planes(cutout) for cutout in cutouts), strict=True)
    lowest, highest = min(float(part.min()) for part in planes), max(float(part.max()) for part in planes)
    pieces = [_piece(part, holes, highest) for part, holes in zip(planes, missing, strict=True)]
    live = float(np.mean([(piece.spoiled < 1).mean() for piece in pieces]))
    if not live:
        return None

    patches = usable_patches(pieces, 0, 2 * PATCHES[0] // len(planes[0]))
    shot, same = fit_shot_noise(patches, lowest, highest), sameness(patches)
    black = [_even_out(piece, shot, lowest) for piece in pieces]
    lumas = [part[0] if holes is None else part[0] * ~holes for part, holes in zip(planes, missing, strict=True)]
    grid = blockiness(lumas)
    cells = sum(np.count_nonzero(piece.spoiled < 1) for piece in pieces)
    context = [*same, shot.belief, grid, live, float(np.mean(black)), np.log(min(cells, 1500)) / 4]
    features, reference = _features(_summaries(pieces), shot, context)

    reference *= unit / np.sqrt(_present_share(missing))
    shot = shot._replace(sigma=shot.sigma * unit, slope=shot.slope / unit, pivot=centre + shot.pivot * unit)
    return Features(features, reference, shot, grid)


def _range_of(values: np.ndarray) -> float:
    """Half the range of sorted values, without their outliers if anything else varies."""
    margin = len(values) // 50
    inner, whole = values[-1 - margin] / 2 - values[margin] / 2, values[-1] / 2 - values[0] / 2
    return float(inner or whole or abs(values[0]) or 1)


def _piece(planes: np.ndarray, missing: np.ndarray | None, highest: float) -> Piece:
    spoiled = np.maximum(cell_shares(planes == highest), constant_cells(planes))
    if missing is not None:
        fill_missing(planes, missing)
        # A filled hole is smooth and has no edge, so it would pass for the flattest place: keep well away.
        holes = cell_shares(missing[None])
        spoiled = np.maximum(spoiled, np.where(holes < 0.75, holes**0.5, 10))
    return Piece(planes, spoiled)


def _even_out(piece: Piece, shot: ShotFit, lowest: float) -> float:
    """Take a piece, in place, to luma and chroma with even noise. Gives its share of black samples."""
    planes, spoiled = piece
    black = cell_shares(planes == lowest) * (spoiled < 1)
    if shot.belief:
        planes -= shot.pivot
        planes /= shot.sigma
        Variance(shot.slope * shot.sigma, shot.floor).forward(planes)
        planes *= shot.sigma
    else:
        np.minimum(spoiled + black, np.maximum(spoiled, 0.99), out=spoiled)
    if len(planes) == 3:
        to_luma_chroma(planes.reshape(3, -1))
    return float(black.mean())


def _present_share(missing: Sequence[np.ndarray | None]) -> float:
    """The share of pixels that hold data, and so noise, in the fuller cells: below 1 under a scattered mask."""
    if any(holes is None for holes in missing):
        return 1.0
    shares = np.concatenate([1 - cell_shares(holes[None]).ravel() for holes in missing if holes is not None])
    return float(np.quantile(shares[shares > 0], 0.8))


def _summaries(pieces: Sequence[Piece]) -> list[Summary]:
    summaries = []
    for scale, count in enumerate(PATCHES):
        if scale:  # doubled, so that white noise reads the same at every scale
            pieces = [Piece(2 * np.array([*map(halve, planes)]), spoiled) for planes, spoiled in pieces]
        summaries.append(summarise(usable_patches(pieces, scale, count)))
    return summaries


def _features(summaries: list[Summary], shot: ShotFit, context: list[float]) -> tuple[np.ndarray, float]:
    """Each plane's own statistics, then those of the other side (chroma for luma), then the context."""
    flat = summaries[0].flat
    energies = np.hstack([summary.energies for summary in summaries])
    amplitudes = np.clip(np.log((energies + TINY) / flat) / 2, -5, 8)
    own = np.hstack([amplitudes, *(summary.shapes for summary in summaries)])
    is_colour = len(own) > 1
    other = np.array([own[1:].mean(axis=0), own[0], own[0]]) if is_colour else np.zeros_like(own)
    contrast = np.clip(np.log((summaries[0].spread + TINY) / flat) / 2, -3, 8)
    fitted = shot.belief * np.clip(np.log(shot.sigma**2 / flat) / 2, -3, 3)
    rows = [[plane > 0, is_colour, contrast, fitted, *context] for plane in range(len(own))]
    return np.hstack([own, other, rows]).astype(np.float32), float(np.sqrt(flat))
