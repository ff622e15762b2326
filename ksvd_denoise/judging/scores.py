"""PSNR and SSIM against a clean picture, part by part so that memory does not follow the picture."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import NamedTuple

import numpy as np

from ..compute.cores import usable_cores
from ..image.cutout import Limits
from ..image.image import Image
from .peak import peak_of, units_factor

SSIM_SIDE = 7  # scikit-image's default
PART_SIDE = 248
_MOST_IN_FLOAT32 = 1e9  # times the peak; SSIM takes its fourth power


class Score(NamedTuple):
    psnr: float | None  # in dB; infinite for identical pictures; None if no pixel holds data
    ssim: float | None  # None if none of SSIM's squares is free of no-data pixels


class Comparison(NamedTuple):
    before: Score
    after: Score
    peak: float  # the full scale that the scores assume, in the reference's units

    def as_json(self) -> dict[str, float | None]:
        """JSON has no infinity, so the PSNR of identical pictures is null, beside an SSIM of 1."""
        fields = {
            "psnr": self.after.psnr,
            "ssim": self.after.ssim,
            "psnr_before": self.before.psnr,
            "ssim_before": self.before.ssim,
            "peak": self.peak,
        }
        return {name: None if value == math.inf else value for name, value in fields.items()}

    def describe(self) -> str:
        """For a closing line: "PSNR 20.17 -> 30.19 dB, SSIM 0.348 -> 0.853"."""
        return (
            f"PSNR {figure(self.before.psnr, 2)} -> {figure(self.after.psnr, 2)} dB, "
            f"SSIM {figure(self.before.ssim, 3)} -> {figure(self.after.ssim, 3)}"
        )


def figure(value: float | None, decimals: int) -> str:
    return "n/a" if value is None else f"{value:.{decimals}f}"


def check_reference(clean: np.ndarray, image: np.ndarray) -> None:
    """Raise ValueError, with the cause, unless `image` can be scored against `clean`."""
    if clean.shape != image.shape:
        theirs, ours = ("x".join(map(str, array.shape)) for array in (clean, image))
        raise ValueError(f"the reference has the shape {theirs}, and the picture {ours}")


def compare(clean: Image, before: np.ndarray, after: np.ndarray, *, threads: int | None = None) -> Comparison:
    """Score a denoiser's input as it is, and its result clipped to what the reference could hold.

    The reference may have another depth than the pictures: 8 bits beside 16, or beside floats from 0 to 1.
    """
    peak = peak_of(clean)
    return Comparison(_score(clean, before, peak, None, threads), score(clean, after, peak, threads), peak)


def score(clean: Image, image: np.ndarray, peak: float | None = None, threads: int | None = None) -> Score:
    """The `after` of `compare` alone."""
    return _score(clean, image, peak or peak_of(clean), clean.value_range, threads)


def _score(clean: Image, image: np.ndarray, peak: float, limits: Limits | None, threads: int | None) -> Score:
    check_reference(clean.array, image)
    truth, tried, factor = clean.samples, clean.like(image).samples, units_factor(clean, image)
    shortest = min(SSIM_SIDE, *truth.shape[-3:-1])
    side = shortest - 1 + shortest % 2  # the largest odd one that fits

    def sums(part: _Part) -> tuple[float, ...]:
        usable = clean.holds_data(part.where, tried)
        x, y = (np.where(usable, array[part.where], 0).astype(np.float64) for array in (truth, tried))
        x, y = x / peak, (y * factor).clip(*limits or (-np.inf, np.inf)) / peak
        own = usable[part.own]
        return np.square(x - y)[part.own][own].sum(), own.sum(), *_similarity(x, y, usable, side)

    with ThreadPoolExecutor(threads or usable_cores()) as pool:
        error, n_samples, similarity, n_squares = np.sum([*pool.map(sums, _parts(truth.shape, side))], 0)
    psnr = 10 * math.log10(n_samples / error) if error else math.inf
    return Score(psnr if n_samples else None, float(similarity / n_squares) if n_squares else None)


class _Part(NamedTuple):
    where: tuple[int | slice, ...]  # one channel's rectangle; neighbours overlap, so that each square is in one
    own: tuple[slice, slice]  # what no later part covers


def _parts(shape: tuple[int, ...], side: int) -> Iterator[_Part]:
    *leading, height, width, channels = shape

    def spans(length: int) -> list[tuple[slice, slice]]:
        starts = range(0, length - side + 1, PART_SIDE)
        return [(slice(at, at + PART_SIDE + side - 1), slice(None if at == starts[-1] else PART_SIDE)) for at in starts]

    for index, (rows, own_rows), (columns, own_columns), channel in product(
        np.ndindex(*leading), spans(height), spans(width), range(channels)
    ):
        yield _Part((*index, rows, columns, channel), (own_rows, own_columns))


def _similarity(x: np.ndarray, y: np.ndarray, usable: np.ndarray, side: int) -> tuple[float, int]:
    """The sum of SSIM over the squares that hold only data, and their number. The peak is 1."""
    from scipy.ndimage import minimum_filter
    from skimage.metrics import structural_similarity

    # float32 is faster, but cannot find a small variance on a large offset, and overflows on a wild sample.
    if np.abs(x).max() <= 2 and np.abs(y).max() <= _MOST_IN_FLOAT32:
        x, y = x.astype(np.float32), y.astype(np.float32)
    _, local = structural_similarity(x, y, win_size=side, data_range=1, full=True, use_sample_covariance=side > 1)
    inner = tuple(slice(side // 2, extent - side // 2) for extent in x.shape)
    counted = local[inner] if usable.all() else local[inner][minimum_filter(usable, side)[inner]]
    return counted.sum(dtype=np.float64), counted.size
