"""Denoise a dask array: the steps of `pipeline.denoise_stack`, as tasks in a graph."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import dask
import dask.array as da
import numpy as np

from ..compute.workers import Workers
from ..image.cutout import Window
from ..image.image import Index, Stack
from ..noise.model import LayerNoise, NoiseModel
from ..presets import Settings
from ..restore.dictionary import Dictionary
from .fit import Plan, prepare, restore_tile
from .sampling import Sigma, check_sigma, layer_noise, sample_windows
from .tiles import Tile, tiles_of


def unmask(image: Any) -> tuple[Any, Any]:
    """The plain samples of a dask array, and its mask."""
    if np.isnan(image.size):
        raise ValueError("the dask array's chunk sizes are unknown: call compute_chunk_sizes() first")
    if np.ma.isMaskedArray(da.utils.meta_from_array(image)):
        return da.ma.getdata(image), da.ma.getmaskarray(image)
    return image, np.ma.nomask


def remask(result: Any, image: Any) -> Any:
    """The result with the image's chunks and mask."""
    result, (_, masked) = result.rechunk(image.chunks), unmask(image)
    return result if masked is np.ma.nomask else da.ma.masked_array(result, masked)


def measure_lazily(stack: Stack) -> NoiseModel:
    return NoiseModel(dask.compute(*_noises(stack, None)))


def denoise_lazily(
    stack: Stack, sigma: Sigma, settings: Settings, dictionary: Dictionary | None, threads: int | None
) -> Any:
    """One task prepares each layer of each slice, and one restores each tile. Dask supplies the threads."""
    check_sigma(stack, sigma)
    if sigma == 0:
        return stack.image.copy()
    if dictionary:
        settings = replace(settings, patch_size=dictionary.patch_size)
    noises, threads = _noises(stack, sigma), Workers(1 if threads is None else threads).threads
    rows = [list(row) for _, row in groupby(tiles_of(stack.bounds), lambda tile: tile.core.top)]

    def layer_of(index: Index, layer: slice, noise: Any) -> Any:
        atoms = dictionary.atoms_for(layer) if dictionary else None
        plan = dask.delayed(_prepare)(sample_windows(stack, layer, [index]), noise, settings, atoms, threads)

        def tile_of(tile: Tile) -> Any:
            task = dask.delayed(_restore)(plan, stack.window(index, layer, tile.outer), tile, threads)
            return da.from_delayed(task, (*tile.core[2:], layer.stop - layer.start), stack.image.dtype)

        return da.block([[[tile_of(tile)] for tile in row] for row in rows])

    def slice_of(index: Index) -> Any:
        layers = [layer_of(index, layer, noise) for layer, noise in zip(stack.layers, noises, strict=True)]
        return da.concatenate([*layers, stack.pixels[*index, :, :, 3:]] if stack.has_alpha else layers, axis=-1)

    return stack.disarrange(da.stack([slice_of(index) for index in stack.slices()]).reshape(stack.pixels.shape))


def _noises(stack: Stack, sigma: Sigma) -> list[Any]:
    return [
        dask.delayed(layer_noise)(sigma, number, sample_windows(stack, layer))
        for number, layer in enumerate(stack.layers)
    ]


def _prepare(
    windows: Sequence[Window], noise: LayerNoise, settings: Settings, atoms: list[np.ndarray] | None, threads: int
) -> Plan:
    with Workers(threads) as workers:
        return prepare(windows, noise, settings, atoms, workers)


def _restore(plan: Plan, window: Window, tile: Tile, threads: int) -> np.ndarray:
    out = np.empty_like(window.pixels[tile.core.within(tile.outer)])
    with Workers(threads) as workers:
        restore_tile(plan, window, tile, out, workers)
    return out
