"""PSNR and SSIM against a clean picture, tile by tile so that memory does not follow the picture."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import NamedTuple

import numpy as np

from ..compute.cores import usable_cores
from .layout import PLAIN, Layout, holds_data
from .peak import peak_of, units_factor

WINDOW = 7  # scikit-image's default for SSIM
TILE = 248


class Score(NamedTuple):
    psnr: float | None  # in dB; infinite for identical pictures; None if no pixel holds data
    ssim: float | None  # None if no window is free of no-data pixels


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


def compare(
    clean: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    layout: Layout = PLAIN,
    *,
    threads: int | None = None,
) -> Comparison:
    """Score a denoiser's input as it is, and its result clipped to what the reference could hold.

    The reference may have another depth than the pictures: 8 bits beside 16, or beside floats from 0 to 1.
    """
    scorer = _Scorer(clean, layout, threads)
    return Comparison(scorer.score(before, clip=False), scorer.score(after, clip=True), scorer.peak)


def score(clean: np.ndarray, image: np.ndarray, layout: Layout = PLAIN, *, threads: int | None = None) -> Score:
    """The `after` of `compare` alone."""
    return _Scorer(clean, layout, threads).score(image, clip=True)


class _Scorer:
    def __init__(self, clean: np.ndarray, layout: Layout, threads: int | None) -> None:
        self.clean, self.layout, self.threads = clean, layout, threads or usable_cores()
        self.peak = peak_of(clean, layout)

    def score(self, image: np.ndarray, *, clip: bool) -> Score:
        check_reference(self.clean, image)
        truth, tried = self.layout.samples(self.clean), self.layout.samples(image)
        mask = self.layout.mask(image)
        factor = units_factor(self.clean, image, self.layout)
        low, high = self.layout.bounds(self.clean) if clip else (-np.inf, np.inf)
        shortest = min(WINDOW, *truth.shape[-3:-1])
        window = shortest - 1 + shortest % 2  # the largest odd side that fits

        def sums(tile: _Tile) -> tuple[float, ...]:
            usable = holds_data(mask[tile.where], truth[tile.where], tried[tile.where])
            x, y = (np.where(usable, array[tile.where], 0).astype(np.float64) for array in (truth, tried))
            x, y = x / self.peak, (y * factor).clip(low, high) / self.peak
            own = usable[tile.own]
            return np.square(x - y)[tile.own][own].sum(), own.sum(), *_similarity(x, y, usable, window)

        with ThreadPoolExecutor(self.threads) as pool:
            error, n_samples, similarity, n_windows = np.sum([*pool.map(sums, _tiles(truth.shape, window))], 0)
        psnr = 10 * math.log10(n_samples / error) if error else math.inf
        return Score(psnr if n_samples else None, float(similarity / n_windows) if n_windows else None)


class _Tile(NamedTuple):
    where: tuple[int | slice, ...]  # one channel's tile; neighbours overlap, so that each window is in one
    own: tuple[slice, slice]  # the part of it that no later tile covers


def _tiles(shape: tuple[int, ...], window: int) -> Iterator[_Tile]:
    *leading, height, width, channels = shape

    def spans(length: int) -> list[tuple[slice, slice]]:
        starts = range(0, length - window + 1, TILE)
        return [(slice(at, at + TILE + window - 1), slice(None if at == starts[-1] else TILE)) for at in starts]

    for index, (rows, own_rows), (columns, own_columns), channel in product(
        np.ndindex(*leading), spans(height), spans(width), range(channels)
    ):
        yield _Tile((*index, rows, columns, channel), (own_rows, own_columns))


def _similarity(x: np.ndarray, y: np.ndarray, usable: np.ndarray, window: int) -> tuple[float, int]:
    """The sum of SSIM over the windows that hold only data, and their number. The peak is 1."""
    from scipy.ndimage import minimum_filter
    from skimage.metrics import structural_similarity

    if np.abs(x).max() <= 2:  # float32 is faster, but cannot find a small variance on a large offset
        x, y = x.astype(np.float32), y.astype(np.float32)
    _, local = structural_similarity(x, y, win_size=window, data_range=1, full=True, use_sample_covariance=window > 1)
    inner = tuple(slice(window // 2, side - window // 2) for side in x.shape)
    counted = local[inner] if usable.all() else local[inner][minimum_filter(usable, window)[inner]]
    return counted.sum(dtype=np.float64), counted.size
