"""PSNR and SSIM against a clean picture, part by part so that memory does not follow the picture."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ..compute.filters import box_mean
from ..compute.workers import Workers
from ..image.cutout import Limits
from ..image.image import Image
from .peak import peak_of, units_factor

SSIM_SIDE, _DARK, _FLAT = 7, 0.01**2, 0.03**2  # scikit-image's defaults; its own function takes thrice as long
PART_SIDE = 248
_MOST_IN_FLOAT32 = 3  # times the peak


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
        x, y = (array[part.where].astype(np.float64) for array in (truth, tried))
        x[~usable] = y[~usable] = 0
        y *= factor
        x, y = x / peak, (y.clip(*limits, out=y) if limits else y) / peak
        errors = (x - y)[part.own]
        error = np.einsum("ij,ij", errors, errors) if usable.all() else np.square(errors[usable[part.own]]).sum()
        return error, int(np.count_nonzero(usable[part.own])), *_similarity(x, y, usable, side)

    with Workers(threads) as workers:
        error, n_samples, similarity, n_squares = np.sum(workers.map(sums, [*_parts(truth.shape, side)]), 0)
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
    # float32 is faster, but cannot find a small variance on a large offset, and overflows on a wild sample.
    if max(np.abs(x).max(), np.abs(y).max()) <= _MOST_IN_FLOAT32:
        x, y = x.astype(np.float32), y.astype(np.float32)
    radius = side // 2
    inner = tuple(slice(radius, extent - radius) for extent in x.shape)
    # By the differences, so that rounding matters little where the two are alike.
    mean_x, mean_y, squares, errors = (box_mean(each, radius) for each in (x, y, x * x + y * y, np.square(x - y)))
    mean_squares, mean_error = mean_x * mean_x + mean_y * mean_y, np.square(mean_x - mean_y)
    brightness = 1 - mean_error / (mean_squares + _DARK)
    structure = 1 - (errors - mean_error) / (squares - mean_squares + _FLAT * max(side**2 - 1, 1) / side**2)
    local = (brightness * structure)[inner]
    counted = local if usable.all() else local[box_mean((~usable).astype(np.float32), radius)[inner] == 0]
    return counted.sum(dtype=np.float64), counted.size
