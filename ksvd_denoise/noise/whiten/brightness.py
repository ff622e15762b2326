"""Give back the light that denoising takes from sparse photon counts and from faint spots.

Each function changes `result` in place by a local mean of `removed`, the noisy plane less the result (0 in holes).
"""

from dataclasses import dataclass

import numpy as np

from ...compute.filters import block_sums, box_mean
from ...compute.quantiles import quantile
from ..model import Curve
from .step import Source, Step

_CELL = 8
_CELL_REACH = 3
_FEW_PHOTONS = 6
_PEAK = 2.5  # sigmas above its surroundings at which a spot's wings begin to count
_WINGS, _GROUND = 4, 16  # pixels
_FLASH, _DIM = 4, 0.4  # slices to either side; the slope of a curve of about six photons
_LEVEL_GROUND = 0.78  # sigmas between its darkest and brightest patches; noise alone gives 0.6
_ONE_SIDED = 4  # photos and micrographs stay below 3, and star fields reach 10
# Of the variance: a shape that is fainter than this is not fitted, since it may be noise that the result has kept.
_SPOT_DAMPING, _ROUGH_DAMPING, _FLASH_DAMPING = 1 / 140, 1 / 40, 1 / 80


@dataclass(frozen=True)
class Light(Step):
    """In the planes' units."""

    sigma: float
    curve: Curve | None
    has_spots: bool
    photon: float  # see `photon_step`
    is_rough: bool  # whether the result keeps a little noise, whose shapes must not be fitted

    def inverse(self, planes: np.ndarray, source: Source) -> None:
        present = np.float32(1) if source.missing is None else ~source.missing
        for result, original in zip(planes, source.noisy, strict=True):
            variance, photon = np.array(self.sigma**2, np.float32), np.array(self.photon, np.float32)
            if self.curve:
                above = np.maximum(result, 0)
                variance = variance * (self.curve.floor + above * (self.curve.slope + self.curve.bend * above))
                photon = photon + 2 * self.sigma**2 * self.curve.bend * above  # speckle is as skewed as few photons
            if self.has_spots:
                damping = _ROUGH_DAMPING if self.is_rough else _SPOT_DAMPING
                _refit(result, _blurred(result, _WINGS), (original - result) * present, damping * variance)
            if len(result) > _FLASH and self.curve and self.curve.slope > _DIM:  # flashes are spots in time
                padded = np.pad(result, [(_FLASH, _FLASH), (0, 0), (0, 0)], "reflect")
                lasting = np.lib.stride_tricks.sliding_window_view(padded, 2 * _FLASH + 1, axis=0).mean(axis=-1)
                _refit(result, lasting, (original - result) * present, _FLASH_DAMPING * variance)
            if self.has_spots or (self.curve and self.curve.floor < 0.5):
                _keep_wings(result, (original - result) * present, variance)
            if photon.any():
                _keep_dim_means(result, (original - result) * present, variance / np.maximum(photon, 1e-6) ** 2)


def is_spots_on_a_ground(patches: np.ndarray, sigma: float) -> bool:
    """Whether patches (n, 8, 8) all lie at one level, or have details that are far brighter than any is dark."""
    pairs = patches[:, ::2] + patches[:, 1::2]
    blocks = np.sort((pairs[..., ::2] + pairs[..., 1::2]).reshape(-1, 16) / 4)
    middle = blocks[:, 7:9].mean(axis=1)
    above, below = (quantile(each, [0.9, 0.97, 0.99]) for each in (blocks[:, -1] - middle, middle - blocks[:, 0]))
    lowest, most, highest = quantile(blocks[:, 4], [0.1, 0.85, 0.99])
    one_sidedness = (above / np.maximum(below, sigma / 2)).max()
    # The more of it is level, the less one-sided its details need to be.
    is_all_level, is_mostly_level = (each - lowest < _LEVEL_GROUND * sigma for each in (highest, most))
    return bool(is_all_level or one_sidedness > _ONE_SIDED / (1 + is_mostly_level))


def photon_step(patches: np.ndarray, sigma: float, gain: float) -> float:
    """Roughly what one photon adds, or 0 if nothing suggests counted photons.

    That is the `gain` of the curve. A picture of one dim level shows no curve, but many empty pixels.
    """
    empty = (patches == patches.min()).mean(axis=(1, 2))
    sparse = np.mean((empty > 0.1) & (empty < 1))
    return max(gain, sigma) if sparse > (0.8 if gain else 0.2) else gain


def _keep_dim_means(result: np.ndarray, removed: np.ndarray, photons: np.ndarray) -> None:
    """Averaging favours patches that are alike, and so, among few photons, the emptier ones."""
    # Level among the dim pixels, since weights that followed the result would bias the mean themselves.
    dimness = np.broadcast_to(1 / (1 + np.square(np.square(np.minimum(photons / _FEW_PHOTONS, 1e3)))), result.shape)
    weight = box_mean(block_sums(dimness, (_CELL, _CELL)), _CELL_REACH)
    if weight.max() > 0.1:
        shift = box_mean(block_sums(dimness * removed, (_CELL, _CELL)), _CELL_REACH) / (weight + 0.1)
        height, width = result.shape[-2:]
        result += dimness * box_mean(shift.repeat(_CELL, -2).repeat(_CELL, -1), _CELL // 2)[..., :height, :width]


def _blurred(values: np.ndarray, radius: int) -> np.ndarray:
    return box_mean(box_mean(values, radius), radius)


def _refit(result: np.ndarray, ground: np.ndarray, removed: np.ndarray, damping: np.ndarray) -> None:
    """Any denoiser lowers a faint spot, but keeps its shape. So that shape's height is fitted to the noisy pixels."""
    shape = np.maximum(result - ground, 0)
    gain = _blurred(shape * removed, 2) / (_blurred(shape * shape, 2) + damping + 1e-20)
    shape *= box_mean(gain, 1)
    result += shape - box_mean(shape, _GROUND)  # the light comes back from the ground that it was spread over


def _keep_wings(result: np.ndarray, removed: np.ndarray, variance: np.ndarray) -> None:
    """A star's faint wings are flattened into the sky, so around each one only the finest noise is removed."""
    height = (box_mean(result, 1) - box_mean(result, 2 * _WINGS)) / np.sqrt(variance + 1e-20)
    peaks = np.clip(height / _PEAK - 1, 0, 1)
    if peaks.any():
        around = np.minimum(box_mean(peaks, _WINGS) * (2 * _WINGS + 1) ** 2 / 2, 1)
        result += around * box_mean(box_mean(removed, 1), 1)
