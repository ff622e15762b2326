"""Before a tile is denoised: find its outliers, and fill them and its holes in."""

from typing import NamedTuple

import numpy as np

from ..compute.workers import Workers
from ..image.cutout import Cutout
from ..image.marks import FILLED, REPAIRED
from ..image.region import Region
from ..noise.patches import middle_and_spread
from ..noise.whiten.colour import Colour
from ..noise.whiten.gaps import fill_missing
from ..noise.whiten.scale import Scale
from ..noise.whiten.step import Source
from ..presets import FILLING
from ..progress import ignore
from ..restore.learning import starting_dictionary
from ..restore.repair.channel import quantiles
from ..restore.repair.filling import fill_smoothly, fill_with_detail
from ..restore.repair.outliers import find_outliers
from ..restore.scales import Method, Planes, restore_planes

_LEAST_NOISE = 0.008  # of half the contrast: what is assumed of a clean picture
_FEW_OUTLIERS = 0.01  # of the pixels: so few are only filled smoothly
_FAR_OUT = 1e6  # halves of the contrast
_FLAT_GROUND, _PLAINLY_OUT = 4, 7  # sigmas
_NOISE_LEVEL = 20  # as `Method` takes it


class Mended(NamedTuple):
    cutout: Cutout  # whose filled pixels are valid
    marks: np.ndarray  # uint8 (depth, rows, columns)


def outliers_in(one: Cutout) -> np.ndarray:
    """Of a single slice, as bool (channels, rows, columns)."""
    scale = Scale(*middle_and_spread([one]))
    planes, missing = scale.to_planes(one)
    if missing is not None:  # of which some only lie too far out for the planes: they are brought nearer
        with np.errstate(all="ignore"):
            values = (one.pixels[missing].T - np.float64(scale.centre)) / scale.unit
        holds_data = np.isfinite(one.pixels[missing]).all(axis=1) & (True if one.valid is None else one.valid[missing])
        planes[:, missing] = np.where(holds_data, values.clip(-_FAR_OUT, _FAR_OUT), np.nan)
    least = 0.7 / scale.unit if one.pixels.dtype.kind != "f" else 0
    return np.stack([find_outliers(plane, least, _LEAST_NOISE, may_have_rays=len(planes) == 1) for plane in planes])


def count_plain_outliers(one: Cutout, outliers: np.ndarray, sigma: float) -> int:
    """Those that stand far out of a flat ground. Among detail, a photo's own glints pass for outliers too."""
    _, rows, columns = np.nonzero(outliers)
    with np.errstate(all="ignore"):
        values = np.moveaxis(one.pixels, -1, 0) / np.float64(sigma)
        ground = np.pad(np.where(outliers, np.nan, values), [(0, 0), (2, 2), (2, 2)], constant_values=np.nan)
        around = np.lib.stride_tricks.sliding_window_view(ground, (5, 5), (1, 2))[outliers].reshape(-1, 25)
        low, middle, high = quantiles(around, 0.12, 0.5, 0.88)
        is_plain = (high - low < _FLAT_GROUND) & (np.abs(values[outliers] - middle) > _PLAINLY_OUT)
    return len(set(zip(rows[is_plain], columns[is_plain], strict=True)))


def without_outliers(sample: list[Cutout]) -> list[Cutout]:
    """To measure and learn from: where outliers are to be repaired, they hold no data."""

    def cleared(cutout: Cutout) -> Cutout:
        valid = np.stack([~outliers_in(cutout.at(at)).any(axis=0) for at in range(len(cutout.pixels))])
        valid = valid if cutout.valid is None else valid & cutout.valid
        return cutout._replace(valid=None if valid.all() else valid, repairs=False)

    return [cleared(cutout) if cutout.repairs else cutout for cutout in sample]


def mend(cutout: Cutout, sigma: float, steps: int, workers: Workers) -> Mended:
    """`sigma` is the typical noise, in the pixels' units. A slice with no data at all stays so."""
    pixels, marks = cutout.pixels.copy(), np.zeros(cutout.pixels.shape[:3], np.uint8)

    def mend_slice(at: int) -> None:
        one = cutout.at(at)
        absent = np.zeros(marks.shape[1:], bool) if one.valid is None else ~one.valid
        if pixels.dtype.kind == "f":
            absent |= ~np.isfinite(one.pixels).all(axis=2)
        outliers = outliers_in(one) if one.repairs else np.zeros((pixels.shape[3], *absent.shape), bool)
        sound = ~(absent | outliers.any(axis=0))
        if sound.any():
            marks[at][outliers.any(axis=0)] = REPAIRED
            marks[at][absent & (False if one.holes is None else one.holes)] = FILLED
        if marks[at].any():
            found = _filled(one._replace(valid=sound), absent | outliers, marks[at], sigma, steps, workers)
            np.copyto(pixels[at], found, where=np.moveaxis((marks[at] == FILLED) | outliers, 0, -1))

    workers.map(mend_slice, range(len(pixels)))
    valid = None if cutout.valid is None else cutout.valid | (marks == FILLED)
    return Mended(Cutout(pixels, valid, cutout.limits), marks)


def _filled(
    sound: Cutout, unknown: np.ndarray, marks: np.ndarray, sigma: float, steps: int, workers: Workers
) -> np.ndarray:
    """The pixels of a slice, with its `unknown` samples (channels, rows, columns) made up, and well at the `marks`."""
    scale = Scale(*middle_and_spread([sound]))
    planes, missing = scale.to_planes(sound._replace(valid=np.asarray(~unknown.all(axis=0))))
    unknown = unknown if missing is None else unknown | missing
    planes[unknown] = 0
    is_few = np.count_nonzero(marks == REPAIRED) <= _FEW_OUTLIERS * marks.size
    if not is_few or (unknown & (marks != REPAIRED)).any():  # a few small holes need no first guess
        for plane, flags in zip(planes, unknown, strict=True):
            fill_missing(plane[None], flags)
    lowest, highest = planes.min(), planes.max()
    fill_smoothly(planes, unknown & (marks > 0))
    method = Method(FILLING, starting_dictionary(FILLING).for_planes(range(len(planes))), _NOISE_LEVEL)

    def denoise(channels: np.ndarray, level: float) -> None:
        whole, colour = Region(0, 0, *channels.shape[1:]), [Colour()] * (len(channels) == 3)
        for step in colour:
            step.forward(channels, None)
        levels = np.full((len(channels), 1, 1, 1, 1), level, np.float32)
        restore_planes(Planes(channels[:, None], whole, whole, levels), method, workers, ignore)
        for step in colour:
            step.inverse(channels, Source(channels, None))

    holes = marks == FILLED if is_few else marks > 0
    fill_with_detail(planes, unknown, holes, (2.0, sigma / scale.unit), steps, denoise)
    return scale.to_pixels(planes.clip(lowest, highest, out=planes), sound, None, sound.pixels.dtype)
