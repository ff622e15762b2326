"""Learn atoms from the patches of noisy planes."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import chain

import numpy as np

from ..compute.buffers import aligned
from ..compute.jit import kernel
from ..compute.simd import STRIP
from ..compute.workers import Workers
from ..presets import Settings
from ..progress import Listener, Progress, ignore, meter
from ..sparse.ksvd import Batch, Iteration, Stopping, iterate, learn
from ..sparse.starts import overcomplete_dct, random_signals, unit_rows
from ..sparse.update import Rule
from .coding import BEYOND_PRECISION, goal_of
from .dictionary import Dictionary
from .levels import grid_of, level_at
from .patches import Shape, cut_centred, length_of, pitch_of, tall_copy
from .scales import Planes

BUILTIN_ATOMS = "builtin_atoms.npy"
_NO_NOISE = np.zeros((1, 1), np.float32)
_MOST_BATCHES = 6  # further iterations go round them again
_STRICTER = 1.28  # the least weight while learning, so that atoms are not fitted to noise
_SETTLED = 0.01  # an atom that moves less than this is within noise of its singular vector


def training_batches(
    sample: list[Planes], plane: int, settings: Settings, share: float = 1, key: int = 0
) -> Iterator[Batch]:
    """From one plane of a whitened sample. `share` and `key` are those of `draw_batches`."""
    runs = [
        (each.values[plane : plane + 1, run], each.levels[plane : plane + 1, 0, run], each)
        for each in sample
        for run in (
            [slice(at, at + 1) for at in range(each.outer.depth)] if settings.patch_depth == 1 else [slice(None)]
        )
    ]
    grids = [grid_of(levels, each.cell, each.outer)[0] if len(levels) else _NO_NOISE for _, levels, each in runs]
    keyed = enumerate(zip(runs, grids, strict=True), key * len(runs))
    return pool([draw_batches(run[0][0], grid, share / len(runs), settings, number) for number, (run, grid) in keyed])


def draw_batches(plane: np.ndarray, sigmas: np.ndarray, share: float, settings: Settings, key: int) -> Iterator[Batch]:
    """Centred training patches of (depth, rows, columns) in units of their sigma, from a grid of them.

    A batch is `share` of what an iteration takes. It is cut when it is asked for, since learning often ends early.
    `key` tells apart the random draws of planes that are pooled.
    """
    side, depth = settings.patch_size, settings.patch_depth
    shape, length = Shape(side, depth, pitch_of(plane.shape[1])), depth * side**2
    extents = tuple(max(extent - size + 1, 0) for extent, size in zip(plane.shape, (depth, side, side), strict=True))
    n_batches = max(min(settings.iterations, _MOST_BATCHES), 1) if settings.fresh_patches else 1
    count = min(math.ceil(share * settings.training_patches), math.ceil(math.prod(extents) * sigmas.any() / n_batches))
    plane, rng = tall_copy(plane[None])[0], np.random.default_rng([settings.seed, key])

    def draw() -> Batch:
        signals = aligned(count * length + STRIP)[: count * length].reshape(count, length)  # with room for a spill
        # One position from each of `count` equal runs: no repeats, spread evenly, and in memory order.
        places = (np.arange(count) + rng.random(count)) * math.prod(extents) / max(count, 1)
        places = np.minimum(places.astype(np.int64), math.prod(extents) - 1)
        kept, idle_energy = _cut_active(plane, sigmas, places, extents, shape, goal_of(settings).limits[0], signals)
        return Batch(signals[:kept], count - kept, idle_energy)

    return (draw() for _ in range(n_batches))


def pool(drawn: Sequence[Iterable[Batch]]) -> Iterator[Batch]:
    """Join the batches of several planes, iteration by iteration."""
    for batches in zip(*drawn, strict=True):
        signals, n_idle, energy = zip(*batches, strict=True)
        yield Batch(np.concatenate(signals) if len(drawn) > 1 else signals[0], sum(n_idle), sum(energy))


def learn_planes(
    batches_of: Callable[[int], Iterator[Batch]],
    n_planes: int,
    settings: Settings,
    workers: Workers,
    progress: Listener,
) -> Dictionary:
    """Atoms for each plane, side by side. Progress is that of the first."""

    def learn_plane(plane: int) -> Dictionary:
        return _learn_atoms(batches_of(plane), settings, workers, ignore if plane else progress)

    return Dictionary.joined(workers.map(learn_plane, range(n_planes)))


def _learn_atoms(batches: Iterator[Batch], settings: Settings, workers: Workers, progress: Listener) -> Dictionary:
    counts: list[float] = []  # of atoms a patch, in each iteration so far

    def report(fraction: float) -> None:
        progress(Progress("learn", fraction, len(counts) + 1, settings.iterations))

    advance = meter(report)

    def finish(state: Iteration) -> None:
        nonlocal advance
        progress(Progress("learn", 1.0, state.number, settings.iterations, state.atoms_per_signal, state.error))
        counts.append(state.atoms_per_signal)
        advance = meter(report)

    first = next(batches)
    start, batches = _starting_atoms(first.signals, settings), chain([first], batches)
    goal = goal_of(settings)._replace(least_weight=_STRICTER * settings.least_weight)
    rule = Rule(_SETTLED if settings.update == "svd" else np.inf, settings.inertia * _starts_from_builtin(settings))
    states = iterate(batches, start, goal, rule, workers, lambda share: advance(share), rounded=True)
    learned = learn(
        states, start, Stopping(settings.iterations, settings.tolerance, 1 + settings.fresh_patches), finish
    )
    histories = (tuple(learned.errors.tolist()),), (tuple(counts),)
    return Dictionary(learned.atoms[None], learned.usage[None], *histories, settings.patch_depth)


def starting_dictionary(settings: Settings) -> Dictionary:
    """Atoms that serve without any learning."""
    atoms = _starting_atoms(np.empty(0), replace(settings, init="dct") if settings.init == "patches" else settings)
    return Dictionary(atoms[None], np.zeros((1, len(atoms)), np.int64), patch_depth=settings.patch_depth)


def _starts_from_builtin(settings: Settings) -> bool:
    return settings.init == "builtin" and (settings.patch_depth, settings.patch_size**2) == (
        1,
        _builtin_atoms().shape[1],
    )


def _starting_atoms(signals: np.ndarray, settings: Settings) -> np.ndarray:
    side, n_atoms = settings.patch_size, settings.atoms
    if settings.init == "patches":
        return unit_rows(random_signals(signals, n_atoms, np.random.default_rng(settings.seed)))
    if not _starts_from_builtin(settings):
        return overcomplete_dct(side, n_atoms, settings.patch_depth)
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
    places: np.ndarray,
    extents: tuple[int, ...],
    shape: Shape,
    budget: float,
    signals: np.ndarray,
) -> tuple[int, float]:
    """Keep the patches that would take an atom. Returns their count, and the energy of those within the budget."""
    length, kept, idle_energy = length_of(shape), 0, 0.0
    for place in places:
        line, left = divmod(place, extents[2])
        top = line // extents[1] * shape.pitch + line % extents[1]
        sigma = level_at(sigmas, top, left, shape)
        if sigma == 0:
            continue
        energy = cut_centred(plane, (top, left), shape, np.float32(1) / sigma, signals, kept)[1]
        idle_energy += energy if energy <= budget else 0
        kept += budget < energy <= BEYOND_PRECISION * length
    return kept, idle_energy
