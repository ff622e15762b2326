"""Each hot kernel beside this machine's matrix-product rate, and where a run's time goes. One thread."""

import cProfile
import pstats
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from ksvd_denoise import denoise
from ksvd_denoise.compute.buffers import padded, padded_copy, padded_wide
from ksvd_denoise.compute.jit import FASTMATH
from ksvd_denoise.compute.workers import Workers
from ksvd_denoise.presets import PRESETS, Round
from ksvd_denoise.restore.learning import draw_batches
from ksvd_denoise.restore.patches import Shape, paste
from ksvd_denoise.restore.polish import network
from ksvd_denoise.restore.polish.layers import N_LAYERS, layers_for
from ksvd_denoise.restore.refine import groups
from ksvd_denoise.restore.refine.matching import find_group, make_search
from ksvd_denoise.sparse import update
from ksvd_denoise.sparse.atoms import correlate, lay_out, make_workspace
from ksvd_denoise.sparse.codes import load_block
from ksvd_denoise.sparse.coding import Goal, encode
from ksvd_denoise.sparse.pursuit import pursue
from ksvd_denoise.sparse.starts import overcomplete_dct

from .protocol import Options, main, noisy, print_table, side_by_side

SIGMA, SIDE, SIZE, SEARCH_SIDE = 25, 8, 32, 32
compiled = numba.njit(fastmath=FASTMATH, error_model="numpy")  # not cached, which would hide the assembly
Case = tuple[str, Callable[..., Any], tuple[Any, ...], int]  # its name, the kernel, its arguments, multiply-adds


@compiled
def correlate_all(signals, atoms, work, budget):
    work.budgets[:] = budget
    for first in range(0, len(signals), len(work.counts)):
        correlate(atoms, work, load_block(signals, first, len(signals), atoms.length, work))


@compiled
def pursue_all(signals, atoms, work, budget):
    work.budgets[:] = budget
    for first in range(0, len(signals), len(work.counts)):
        pursue(atoms, work, load_block(signals, first, len(signals), atoms.length, work), 0.0)


update_all = compiled(update._update.py_func)


@compiled
def match_all(plane, last, corners, search, members):
    for index in range(len(corners)):
        find_group(plane, last, (corners[index, 0], corners[index, 1]), SIDE, search)
        for member in range(SIZE):
            members[index, member, 0], members[index, member, 1] = search.members[member, 0], search.members[member, 1]


@compiled
def solve_all(plane, members, group):
    for each in members:
        groups.gather(plane, each, group)
        groups.fit_mixing(group, groups.centre(group), 1.0 * SIDE**2)
        groups.gather(plane, each, group)
        groups.mix(group)


@compiled
def paste_all(sums, members, group):
    for each in members:
        for member in range(SIZE):
            paste(group.estimates, member, sums, (each[member, 0], each[member, 1]), group.shape)


def sparse_cases(image: np.ndarray) -> Iterator[Case]:
    signals = next(draw_batches(image[None], np.full((1, 1), SIGMA, np.float32), 1, PRESETS["classic"], 0)).signals
    atoms, goal = lay_out(overcomplete_dct(8, 256), Workers(1), rounded=True), Goal(max_error=1.15 * 8)
    work, residuals = make_workspace(256, 64, 64, np.float32), padded_wide(len(signals), 64)
    with Workers(1) as workers:
        codes = encode(signals, atoms, goal, workers, residuals)
    counts, product = np.bincount(codes.signals), len(signals) * 64 * 256
    yield "correlation", correlate_all, (signals, atoms, work, goal.max_error**2), product
    steps = int((256 * counts * (counts + 1) // 2 + 64 * counts).sum())
    yield "pursuit, with its correlation", pursue_all, (signals, atoms, work, goal.max_error**2), product + steps
    users = update.sort_by_atom(codes, 256)
    fit = update._Fit(atoms.rows.copy(), 64, users, residuals, update.Rule(), padded_wide(2, 64))
    yield "atom update", update_all, (fit, 0, 256, np.empty_like(users.weights)), 4 * 64 * len(users.weights)


def group_cases(image: np.ndarray) -> Iterator[Case]:
    plane, last = padded_copy(image / SIGMA), (image.shape[0] - SIDE, image.shape[1] - SIDE)
    corners = np.mgrid[: last[0] : SIDE, : last[1] : SIDE].reshape(2, -1).T.copy()
    members, group = np.zeros((len(corners), SIZE, 2), np.int64), groups.make_group(SIZE, Shape(SIDE))
    compared = SEARCH_SIDE**2 * SIDE * ((SIDE + 1) // 2)
    yield (
        "matching",
        match_all,
        (plane, last, corners, make_search(Round(SIDE, SIZE, SEARCH_SIDE, 1, 0, 0)), members),
        len(corners) * compared,
    )
    gram, inverse, product = SIZE**2 * SIDE**2 // 2, SIZE**3 // 2, SIZE**2 * SIDE**2
    yield "group solve", solve_all, (plane, members, group), len(corners) * (gram + inverse + product)
    yield "averaging", paste_all, (padded(*image.shape), members, group), len(corners) * SIZE * SIDE**2


def polish_cases(image: np.ndarray) -> Iterator[Case]:
    height, width = (extent // 2 for extent in image.shape)
    inputs = np.resize(image.astype(np.int16).view(np.int32), (2, height, 2, width))
    arguments = (
        network._network("grey"),
        network._make_rows(width),
        inputs,
        (0, height + N_LAYERS),
        0,
        inputs[:1].copy(),
    )
    operations = 9 * height * width * sum(inputs * outputs for inputs, outputs in layers_for(1))
    yield "polish", compiled(network._feed.py_func), arguments, operations


def vector_share(kernel: Any) -> str:
    """Of the float arithmetic and integer products in the x86 assembly, the share that works on whole vectors."""
    assembly = "".join(kernel.inspect_asm().values())
    kinds = Counter(re.findall(r"\bv?(?:add|sub|mul|fn?m(?:add|sub)\d*)([ps])[sd]\b", assembly))
    kinds["p"] += len(re.findall(r"\bv?p(?:dpw|madd)", assembly))
    return f"{kinds['p'] / kinds.total():.0%}" if kinds else "not x86"


def kernels(options: Options) -> None:
    """The kernels on Boat at sigma 25.

    The peak is numpy's float32 product of two 1024x1024 matrices. Only the multiply-adds that the mathematics needs
    are counted. Correlation and the polish can pass the peak because they work in small integers.
    """
    image, square = noisy(options.load("set12/10.png"), SIGMA), np.ones((1024, 1024), np.float32)

    def row(name: str, kernel: Any, arguments: tuple[Any, ...], operations: int) -> list[object]:
        calls = {"peak": lambda: square @ square, "kernel": lambda: kernel(*arguments)}
        peak, ours = side_by_side(calls, 3 * options.rounds).values()
        share = peak.over(ours) * operations / 1024**3
        return [name, f"{operations / 1e6:.0f}", 1000 * ours.seconds, f"{share:.0%}", vector_share(kernel)]

    with threadpool_limits(1):
        rows = (row(*case) for cases in (sparse_cases, group_cases, polish_cases) for case in cases(image))
        print_table(["kernel", "multiply-adds, millions", "ms", "of the peak", "vector instructions"], rows)


def shares(options: Options) -> None:
    """Where the time of each preset goes, on Boat at sigma 25."""
    image = noisy(options.load("set12/10.png"), SIGMA)
    homes = {"learning": {"sparse", "learning.py"}, "coding": {"coding.py"}, "refine": {"refine"}, "polish": {"polish"}}

    def row(preset: str) -> list[object]:
        denoise(image, SIGMA, preset=preset, threads=1)
        with cProfile.Profile() as profile:
            for _ in range(options.rounds):
                denoise(image, SIGMA, preset=preset, threads=1)
        seconds: Counter[str] = Counter()
        for (file, _, _), (_, _, own, *_) in pstats.Stats(profile).stats.items():
            seconds[next((part for part, names in homes.items() if set(Path(file).parts) & names), "the rest")] += own
        parts = [f"{seconds[part] / seconds.total():.0%}" for part in (*homes, "the rest")]
        return [preset, f"{1000 * seconds.total() / options.rounds:.0f}", *parts]

    print_table(["preset", "ms", *homes, "the rest"], map(row, PRESETS))


if __name__ == "__main__":
    main(kernels, shares)
