"""Learn atoms from the patches of noisy planes."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from ..compute import simd
from ..compute.buffers import padded, padded_copy
from ..compute.jit import kernel
from ..compute.workers import Workers
from ..presets import Settings
from ..progress import Listener, Progress, ignore, meter
from ..sparse.coding import Goal
from ..sparse.ksvd import Batch, Iteration, Stopping, iterate, learn
from ..sparse.starts import overcomplete_dct, random_signals, unit_rows
from ..sparse.update import Rule
from .coding import BEYOND_PRECISION, MOST_ATOMS
from .dictionary import Dictionary
from .levels import grid_of, level_at
from .patches import cut_centred
from .scales import Planes

BUILTIN_ATOMS = "builtin_atoms.npy"
_NO_NOISE = np.zeros((1, 1), np.float32)
_MOST_BATCHES = 6  # further iterations go round them again
_SETTLED = 0.01  # an atom that moves less than this is within noise of its singular vector


def training_batches(
    sample: list[Planes], plane: int, settings: Settings, share: float = 1, key: int = 0
) -> list[Batch]:
    """From one plane of a whitened sample. `share` and `key` are those of `draw_batches`."""
    slices = [
        (values, grid_of(each.levels[plane, 0, at], each.cell, each.outer) if plane < len(each.levels) else _NO_NOISE)
        for each in sample
        for at, values in enumerate(each.values[plane])
    ]
    keyed = enumerate(slices, key * len(slices))
    return pool([draw_batches(*each, share / len(slices), settings, number) for number, each in keyed])


def draw_batches(plane: np.ndarray, sigmas: np.ndarray, share: float, settings: Settings, key: int) -> list[Batch]:
    """Centred training patches in units of their sigma, from a grid of them: `share` of what each iteration takes.

    `key` tells apart the random draws of planes that are pooled.
    """
    side = settings.patch_size
    n_rows, n_columns = (max(extent - side + 1, 0) for extent in plane.shape)
    n_positions = n_rows * n_columns if sigmas.any() else 0
    n_batches = max(min(settings.iterations, _MOST_BATCHES), 1) if settings.fresh_patches else 1
    count = min(math.ceil(share * settings.training_patches), math.ceil(n_positions / n_batches))
    plane, rng = padded_copy(plane), np.random.default_rng([settings.seed, key])

    def draw() -> Batch:
        signals = padded(count + 1, side * side, zeroed=False)
        # One position from each of `count` equal runs: no repeats, spread evenly, and in memory order.
        shape = (n_positions, max(n_columns, 1), side)
        kept, idle_energy = _cut_active(plane, sigmas, rng.random(count), shape, (settings.budget * side) ** 2, signals)
        return Batch(signals[:kept, : side * side].copy(), count - kept, idle_energy)

    return [draw() for _ in range(n_batches)]


def pool(drawn: Sequence[list[Batch]]) -> list[Batch]:
    """Join the batches of several planes, iteration by iteration."""
    if len(drawn) == 1:
        return drawn[0]
    joined = (zip(*batches, strict=True) for batches in zip(*drawn, strict=True))
    return [Batch(np.concatenate(signals), sum(n_idle), sum(energy)) for signals, n_idle, energy in joined]


def learn_planes(
    batches_of: Callable[[int], list[Batch]], n_planes: int, settings: Settings, workers: Workers, progress: Listener
) -> Dictionary:
    """Atoms for each plane, side by side. Progress is that of the first."""

    def learn_plane(plane: int) -> Dictionary:
        return _learn_atoms(batches_of(plane), settings, workers, ignore if plane else progress)

    return Dictionary.joined(workers.map(learn_plane, range(n_planes)))


def _learn_atoms(batches: list[Batch], settings: Settings, workers: Workers, progress: Listener) -> Dictionary:
    counts: list[float] = []  # of atoms a patch, in each iteration so far

    def report(fraction: float) -> None:
        progress(Progress("learn", fraction, len(counts) + 1, settings.iterations))

    advance = meter(report)

    def finish(state: Iteration) -> None:
        nonlocal advance
        progress(Progress("learn", 1.0, state.number, settings.iterations, state.atoms_per_signal, state.error))
        counts.append(state.atoms_per_signal)
        advance = meter(report)

    start = _starting_atoms(batches[0].signals, settings)
    goal = Goal(settings.sparsity or MOST_ATOMS, settings.budget * settings.patch_size)
    rule = Rule(_SETTLED if settings.update == "svd" else np.inf, settings.inertia * _starts_from_builtin(settings))
    states = iterate(batches, start, goal, rule, workers, lambda share: advance(share), rounded=True)
    learned = learn(
        states, start, Stopping(settings.iterations, settings.tolerance, 1 + settings.fresh_patches), finish
    )
    return Dictionary(learned.atoms[None], learned.usage[None], (tuple(learned.errors.tolist()),), (tuple(counts),))


def _starts_from_builtin(settings: Settings) -> bool:
    return settings.init == "builtin" and settings.patch_size**2 == _builtin_atoms().shape[1]


def _starting_atoms(signals: np.ndarray, settings: Settings) -> np.ndarray:
    side, n_atoms = settings.patch_size, settings.atoms
    if settings.init == "patches":
        return unit_rows(random_signals(signals, n_atoms, np.random.default_rng(settings.seed)))
    if not _starts_from_builtin(settings):
        return overcomplete_dct(side, n_atoms)
    if n_atoms <= len(_builtin_atoms()):
        return _builtin_atoms()[:n_atoms].copy()  # they are stored in order of use
    return np.concatenate([_builtin_atoms(), overcomplete_dct(side, n_atoms - len(_builtin_atoms()))])


@cache
def _builtin_atoms() -> np.ndarray:
    with files(__package__).joinpath(BUILTIN_ATOMS).open("rb") as stored:
        return np.load(stored)


@kernel
def _cut_active(
    plane: np.ndarray,
    sigmas: np.ndarray,
    offsets: np.ndarray,
    shape: tuple[int, int, int],
    budget: float,
    signals: np.ndarray,
) -> tuple[int, float]:
    """Keep the patches that would take an atom. Returns their count, and the energy of those within the budget."""
    n_positions, n_columns, side = shape
    kept, idle_energy = 0, 0.0
    for index in range(len(offsets)):
        position = min(int((index + offsets[index]) * n_positions / len(offsets)), n_positions - 1)
        last_vector = (kept, (side * side - 1) // simd.LANES * simd.LANES)
        simd.store(signals, last_vector, simd.filled(simd.load(signals, last_vector), 0))
        top, left = position // n_columns, position % n_columns
        sigma = level_at(sigmas, top, left, side)
        if sigma == 0:
            continue
        energy = cut_centred(plane, top, left, side, signals, kept)[1] / sigma**2
        for start in range(0, side * side, simd.LANES):
            simd.store(signals, (kept, start), simd.load(signals, (kept, start)) * (np.float32(1) / sigma))
        idle_energy += energy if energy <= budget else 0
        kept += budget < energy <= BEYOND_PRECISION * side * side
    return kept, idle_energy
