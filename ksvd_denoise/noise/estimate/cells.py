"""Describe each cell of 32x32 pixels by numbers that tell noise from texture, whatever the picture's units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...compute.filters import block_sums
from ...restore.levels import CELL
from ...restore.pyramid import halve
from ..whiten.step import Source
from . import spectra
from .spectra import ACROSS, SIDE

N_SCALES = 3
_CORNERS = np.array([[-2, 7, 16, 25], [-2, 2, 6, 10], [-3, -1, 1, 3]])  # of a cell's patches, on each scale
_LEVEL, _FAR_BELOW = 0.15, 1.5  # logs of amplitudes
_LEAST_ENERGY = 1e-12  # below float32's rounding, in planes whose noise or range is about 1


class Cells(NamedTuple):
    """Each field begins with the axes (rows, columns), or with one that lists cells."""

    traits: np.ndarray  # (..., traits), without a unit
    amplitudes: np.ndarray  # (..., 3 planes, scales): the log of the typical detail, in which white noise is level
    brightness: np.ndarray
    weights: np.ndarray  # the share of a whole cell that holds data; 0 where nothing can be read

    def listed(self) -> Cells:
        """Those that can be read."""
        return Cells(*(field[self.weights > 0] for field in self))


def describe(planes: np.ndarray, pixels: np.ndarray, missing: np.ndarray | None) -> Cells:
    """From the whitened planes of a slice, with their gaps filled, and its own (rows, columns, channels)."""
    present = np.ones(planes.shape[1:], bool) if missing is None else ~missing
    found, cover = summaries_of(planes, missing)
    energies = np.log(found[..., : spectra.SKEW] + _LEAST_ENERGY) / 2
    amplitudes = energies[..., spectra.TYPICAL.start]
    shapes = (energies - amplitudes[..., None]).clip(-5, 4)
    shapes[..., spectra.TYPICAL.start] = (amplitudes - amplitudes[..., :1, :1]).clip(-6, 6)
    own = np.zeros((*found.shape[:2], 3, *found.shape[3:]), np.float32)
    own[:, :, : len(planes)] = np.concatenate([shapes, found[..., spectra.SKEW :]], axis=-1)

    weights, brightness = _cell_means(present, whole=True), _cell_means(planes[0, ::4], 4)
    shares = [_cell_means(flags & present[::4], 4) for flags in _oddities(pixels, missing)]
    others = np.stack([*shares, *cover, weights, np.full_like(weights, len(planes) > 1)], axis=-1)
    weights[found[..., 0, 0, spectra.PLAIN].sum(axis=-1) <= _LEAST_ENERGY] = 0
    traits = np.concatenate([own.reshape(*weights.shape, -1), others], axis=-1)
    return Cells(traits, amplitudes[:, :, np.arange(3) % len(planes)], brightness, weights)


def key_amplitudes(cells: Cells) -> np.ndarray:
    """Logs: of luma's highest frequencies, typical and flattest, and its middle ones; of its scales; of chroma."""
    typical, flattest = cells.traits[..., spectra.TYPICAL], cells.traits[..., spectra.FLATTEST]
    bands = np.stack([typical[..., 3:5].mean(axis=-1), flattest[..., 3:5].mean(axis=-1), typical[..., 2]], axis=-1)
    luma = cells.amplitudes[..., 0, :]
    return np.concatenate([bands + luma[..., :1], luma, cells.amplitudes[..., 1:2, 0]], axis=-1)


def least_detail(cells: Cells) -> np.ndarray:
    """For each plane, over its amplitude: what is left between stars and edges, or along stripes. Noise gives 1."""
    traits = cells.traits[..., : 3 * N_SCALES * spectra.N_STATISTICS].reshape(*cells.amplitudes.shape, -1)[..., 0, :]
    along_stripes = traits[..., spectra.TYPICAL][..., -2:].min(axis=-1) + 0.3
    return np.exp(np.minimum(traits[..., spectra.FLATTEST.start] + 0.1, along_stripes).clip(-1.5, 0))


def white_floor(listed: Cells) -> float:
    """The level at which luma's spectrum stops falling, far below its lowest frequencies; or 0 if it does not."""
    bands = listed.traits[:, spectra.TYPICAL] + listed.amplitudes[:, 0, :1]
    lowest, _, high, highest = np.average(bands[:, 1:5], axis=0, weights=listed.weights)
    is_level = abs(high - highest) < _LEVEL and lowest - high > _FAR_BELOW and listed.weights.sum() > 0.9
    return float(np.exp(high)) * is_level


def _oddities(pixels: np.ndarray, missing: np.ndarray | None) -> list[np.ndarray]:
    """In every fourth row: the pixels at the lowest and the highest value, and those like the one beside and below."""
    lines = [np.ascontiguousarray(channel[::4]) for channel in np.moveaxis(pixels, -1, 0)]
    data = lines if missing is None else [line[~missing[::4]] for line in lines]
    ends = (min(map(np.min, data)), max(map(np.max, data))) if data[0].size else (0, 0)
    middle, following = lines[len(lines) // 2], pixels[min(len(pixels) - 1, 1) :: 4, :, len(lines) // 2]
    below = following.take(range(len(middle)), 0, mode="clip")
    at_ends = [np.logical_or.reduce([line == end for line in lines]) for end in ends]
    return [*at_ends, middle == np.roll(middle, 1, 1), middle == below]


def summaries_of(planes: np.ndarray, missing: np.ndarray | None) -> tuple[np.ndarray, list[np.ndarray]]:
    """(rows, columns, planes, scales, statistics), and for each scale the share of data in the patches that count."""
    counts = [-(-extent // CELL) for extent in planes.shape[1:]]
    present = None if missing is None else (~missing).astype(np.float32)
    found, covers = [], []
    for scale, corners in enumerate(_CORNERS):
        if scale:
            planes = np.stack([halve(plane) for plane in planes])
            present = None if present is None else halve(present).clip(0, 1)
        mirrored = [(0, max(SIDE - extent, 0)) for extent in planes.shape[1:]]
        tops, lefts = (
            ((CELL >> scale) * np.arange(count)[:, None] + corners).clip(0, max(extent - SIDE, 0))
            for count, extent in zip(counts, planes.shape[1:], strict=True)
        )
        cover = np.ones((*counts, ACROSS**2), np.float32)
        if present is not None:
            cover = _patch_means(np.pad(present, mirrored, "symmetric"), tops, lefts)
        weights = cover**6 + np.float32(1e-12)  # a filled gap is smooth, and would pass for the flattest place
        weights /= weights.sum(axis=-1, keepdims=True)
        whole = np.pad(planes, [(0, 0), *mirrored], "symmetric") if np.any(mirrored) else planes
        found.append(spectra.summarise(whole, tops, lefts, weights))
        found[-1][..., : spectra.SKEW] *= 4**scale
        covers.append((cover * weights).sum(axis=-1) * np.prod(np.minimum(np.divide(planes.shape[1:], SIDE), 1)) ** 0.5)
    return np.stack(found, axis=3), [cover.astype(np.float32) for cover in covers]


def _patch_means(plane: np.ndarray, tops: np.ndarray, lefts: np.ndarray) -> np.ndarray:
    rows = plane[tops[..., None] + np.arange(SIDE)].mean(axis=2)
    means = rows[..., lefts[..., None] + np.arange(SIDE)].mean(axis=-1)
    return means.swapaxes(1, 2).reshape(len(tops), len(lefts), -1)


def _cell_means(values: np.ndarray, row_step: int = 1, whole: bool = False) -> np.ndarray:
    """Of every `row_step`-th row. At an edge the mean is over the part that is there, or else over a `whole` cell."""
    sides = (CELL // row_step, CELL)
    extents = zip(values.shape, sides, strict=True)
    sizes = [np.arange(extent, 0, -side).clip(side * whole, side) for extent, side in extents]
    return (block_sums(values, sides) / np.outer(*sizes)).astype(np.float32)


def blockiness(sources: Sequence[Source]) -> float:
    """From 0 to 1: how far steps between neighbours gather on a grid of 8, as a JPEG's do."""
    total = 0.0
    for turn in (np.asarray, np.transpose):
        sums, counts = np.full(SIDE, _LEAST_ENERGY), np.ones(SIDE)
        for planes, missing in sources:
            luma = turn(planes[0])
            part = np.s_[:: len(luma) * len(sources) // 100 | 1, : (luma.shape[1] - 1) // SIDE * SIDE + 1]
            # A filled gap has steps of its own.
            lines = luma[part] if missing is None else np.where(turn(missing)[part], np.nan, luma[part])
            steps = np.sqrt(np.abs(np.diff(lines))).reshape(-1, SIDE)[: None if luma.shape[1] > 4 * SIDE else 0]
            known = np.isfinite(steps).astype(np.float32)
            sums, counts = sums + np.einsum("ij->j", np.fmax(steps, 0)), counts + np.einsum("ij->j", known)
        means = np.sort(sums / counts)
        total += np.log(means[-1] / means[SIDE // 2])
    return min(float(total), 1.0)
