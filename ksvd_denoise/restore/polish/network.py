"""Run the network in 16-bit integers, row by row, so that each layer keeps only its last three rows.

Integer sums are exact, so a pixel's result does not depend on the band of rows that it is computed in.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...compute import simd
from ...compute.buffers import padded
from ...compute.jit import kernel, step
from ...compute.registers import BLOCK_ROWS, load_pairs, set_product, store_packed
from ...compute.workers import Workers
from ...progress import Advance
from .layers import GATES, N_BLOCKS, N_LAYERS, ONE, TRUNK, weights_of

_MOST = 32_000
_LARGEST_WEIGHT = 8000  # leaves a sum room for 500 times ONE
_BLOCK = 64  # places whose sums stay in the nearest cache
_LEAST_BAND = 48  # rows of places: each band computes about N_LAYERS more than it keeps
_ROWS_A_CALL = 32  # keeps Ctrl-C prompt


class _Network(NamedTuple):
    weights: np.ndarray  # (layers, row modulo 3, pairs of inputs, outputs)
    units: np.ndarray  # (layers,) of the sums
    biases: np.ndarray  # (blocks, gates)


class _Rows(NamedTuple):
    """One thread's memory. A place holds the pairs of channels of three rows, in slots numbered by the row modulo 3.

    So the 3x3 places that a convolution reads are one run of memory. The first and last place stay zero.
    """

    trunks: np.ndarray  # (blocks + 2, places, pairs): the inputs, and the trunk before each block and after the last
    products: np.ndarray  # (blocks, places, pairs)
    sums: np.ndarray  # (_BLOCK, outputs)


@cache
def _network(name: str) -> _Network:
    pairs, units = padded(N_LAYERS, 3, 9 * TRUNK // 2, TRUNK, dtype=np.int32), np.zeros(N_LAYERS, np.float32)
    with np.load(weights_of(name)) as stored:
        for layer in range(N_LAYERS):
            weights = stored[str(layer)].astype(np.float32)
            units[layer] = max(np.abs(weights).max(), 1) / _LARGEST_WEIGHT
            kernel = np.rint(weights / units[layer]).astype(np.int16).reshape(len(weights), 3, 3, -1)
            kernel = np.pad(kernel, [(0, 0)] * 3 + [(0, 0 if layer else TRUNK - kernel.shape[3])])
            for row in range(3):
                by_slot = np.roll(kernel, row - 1, axis=1).swapaxes(1, 2).reshape(len(kernel), -1).view(np.int32)
                pairs[layer, row, : by_slot.shape[1], : len(kernel)] = by_slot.T
        return _Network(pairs, units, stored["biases"].astype(np.float32))


def _make_rows(width: int) -> _Rows:
    def rings(count: int, channels: int) -> np.ndarray:
        return np.zeros((count, width + BLOCK_ROWS + 2, 3 * channels // 2), np.int32)  # products read whole blocks

    return _Rows(rings(N_BLOCKS + 2, TRUNK), rings(N_BLOCKS, GATES), padded(_BLOCK, TRUNK))


def run_network(name: str, inputs: np.ndarray, workers: Workers, advance: Advance) -> np.ndarray:
    """From (planes, 2, rows, columns) in whole places, the correction (planes, rows, columns). Both are int16."""
    n_planes, _, height, width = inputs.shape
    out, n_rows = np.empty((n_planes, height, width), np.int16), height // 2
    # Two pixels side by side are one pair of a place's channels.
    source, target = (each.view(np.int32).reshape(-1, n_rows, 2, width // 2) for each in (inputs, out))
    network, n_bands = _network(name), max(min(workers.threads, n_rows // _LEAST_BAND), 1)

    def run_band(band: int) -> None:
        rows, top, bottom = _make_rows(width // 2), n_rows * band // n_bands, n_rows * (band + 1) // n_bands
        starts = range(top - N_LAYERS, bottom + N_LAYERS, _ROWS_A_CALL)
        for start in starts:
            _feed(network, rows, source, (start, min(start + _ROWS_A_CALL, starts.stop)), top, target)
            advance(1 / (n_bands * len(starts)))

    workers.map(run_band, range(n_bands))
    return out


@step
def _gate(network: _Network, rows: _Rows, block: int, slot: int, first: int, count: int) -> None:
    unit = network.units[2 * block + 1]
    for place in range(count):
        for start in range(0, GATES, simd.LANES):
            gates = simd.load(rows.sums, (place, GATES + start)) * (unit / np.float32(ONE))
            gates = simd.minimum(simd.maximum(gates + simd.load(network.biases, (block, start)), -1), 1)
            products = simd.load(rows.sums, (place, start)) * unit * gates
            at = (block, first + place + 1, (slot * GATES + start) // 2)
            store_packed(rows.products, at, simd.minimum(simd.maximum(products, -_MOST), _MOST))


@step
def _add(rows: _Rows, unit: float, ring: int, slot: int, first: int, count: int) -> None:
    """Ring 1 starts the trunk, and each later one adds to the one before it."""
    for place in range(count):
        for start in range(0, TRUNK, simd.LANES):
            values, pair = simd.load(rows.sums, (place, start)) * unit, (slot * TRUNK + start) // 2
            if ring > 1:
                values += load_pairs(rows.trunks, (ring - 1, first + place + 1, pair))
            store_packed(
                rows.trunks, (ring, first + place + 1, pair), simd.minimum(simd.maximum(values, -_MOST), _MOST)
            )


@step
def _give(rows: _Rows, unit: float, row: int, first: int, count: int, out: np.ndarray) -> None:
    pairs = rows.sums.view(np.int32)
    for place in range(count):
        for start in range(0, 4 * len(out), simd.LANES):
            values = simd.load(rows.sums, (place, start)) * unit
            store_packed(pairs, (place, start // 2), simd.minimum(simd.maximum(values, -_MOST), _MOST))
    for pair in range(2 * len(out)):
        line = out[pair >> 1, row, pair & 1, first:]
        for place in range(count):
            line[place] = pairs[place, pair]


@step
def _convolve(network: _Network, rows: _Rows, layer: int, row: int, out: np.ndarray) -> None:
    width, slot, block = out.shape[3], row % 3, (layer - 1) // 2
    is_last = layer == N_LAYERS - 1
    source = rows.products[block] if layer and layer % 2 == 0 else rows.trunks[block + 1]
    for first in range(0, width, _BLOCK):
        count = min(_BLOCK, width - first)
        extent = (0, count, 4 * len(out) if is_last else TRUNK, 3 * source.shape[1])
        set_product(source[first:], network.weights[layer, slot], rows.sums, extent)
        if is_last:
            _give(rows, network.units[layer], row, first, count, out)
        elif layer % 2:
            _gate(network, rows, block, slot, first, count)
        else:
            _add(rows, network.units[layer], block + 2, slot, first, count)


@step
def _clear(ring: np.ndarray, row: int) -> None:
    size = ring.shape[1] // 3
    for place in range(len(ring)):
        for pair in range(size):
            ring[place, row % 3 * size + pair] = 0


@kernel
def _feed(network: _Network, rows: _Rows, inputs: np.ndarray, span: tuple[int, int], top: int, out: np.ndarray) -> None:
    """Feed in a span of rows, for results from `top` on. Each layer lags a row behind the one before it."""
    height, width = inputs.shape[1], inputs.shape[3]
    for fed in range(span[0], span[1]):
        if fed >= height:  # outside the picture, every layer is zero
            _clear(rows.trunks[0], fed)
        elif fed >= 0:
            for pair in range(2 * len(inputs)):
                line, at = inputs[pair >> 1, fed, pair & 1], np.uint64(fed % 3 * TRUNK // 2 + pair)
                for place in range(width):
                    rows.trunks[0, place + 1, at] = line[place]
        for layer in range(N_LAYERS):
            row = fed - 1 - layer
            if row >= height:
                _clear(rows.products[layer // 2] if layer % 2 else rows.trunks[layer // 2 + 1], row)
            elif row >= max(top - (N_LAYERS - 1 - layer), 0):
                _convolve(network, rows, layer, row, out)
