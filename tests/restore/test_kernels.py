"""Each vector kernel against its textbook version, on odd sizes and with poisoned padding."""

import numpy as np
import pytest

from ksvd_denoise.compute.buffers import padded, padded_copy
from ksvd_denoise.compute.jit import kernel
from ksvd_denoise.compute.workers import Workers
from ksvd_denoise.image.region import Region
from ksvd_denoise.presets import Round
from ksvd_denoise.progress import ignore
from ksvd_denoise.restore import pyramid
from ksvd_denoise.restore.coding import Coder, code_and_average
from ksvd_denoise.restore.patches import Shape, paste, slices_in
from ksvd_denoise.restore.refine import groups
from ksvd_denoise.restore.refine.matching import find_group, make_search
from ksvd_denoise.restore.refine.motion import Motion, follow
from ksvd_denoise.restore.refine.rounds import refine
from ksvd_denoise.restore.refine.tracking import find_across, make_trail
from ksvd_denoise.restore.state import make_state
from ksvd_denoise.sparse.atoms import lay_out
from ksvd_denoise.sparse.coding import Goal
from ksvd_denoise.sparse.starts import overcomplete_dct
from tests import textbook
from tests.textbook import poisoned


@pytest.mark.parametrize(("side", "shape"), [(8, (45, 21)), (5, (13, 33)), (11, (11, 19))])
def test_coded_plane_agrees_with_the_textbook(rng, side, shape):
    plane = rng.standard_normal(shape) + 9 * (np.arange(shape[1]) > 9) * rng.random((shape[0], 1))
    atoms, goal = overcomplete_dct(side, 121), Goal(max_error=1.15 * side)
    sigmas = rng.uniform(0.7, 1.4, np.floor_divide(shape, 4) + 1).astype(np.float32)
    state = make_state(plane[None, None], sigmas[None], Region(0, 0, *shape))
    state.noisy[0, : len(poisoned(plane))] = state.guide[0, : len(poisoned(plane))] = poisoned(plane)
    with Workers(2) as workers:
        code_and_average(state, 0, Coder(lay_out(atoms, workers), goal, 1, 1.2), workers, ignore)
    expected = textbook.code_and_average(plane, atoms.astype(float), goal.max_error, sigmas, 1.2)
    np.testing.assert_allclose(state.guide[0, : shape[0], : shape[1]], expected, atol=1e-3)


@kernel
def match(plane, last, corner, side, search):
    find_group(plane, last, corner, side, search)


@pytest.mark.parametrize("column_step", [2, 4])
@pytest.mark.parametrize("corner", [(0, 0), (21, 30), (47, 52)])
@pytest.mark.parametrize(("side", "extent", "size"), [(7, 24, 16), (8, 40, 32), (9, 48, 48), (8, 8, 32)])
def test_matching_finds_the_nearest_patches(rng, corner, side, extent, size, column_step):
    round_ = Round(side, size, extent, 1, 0, 0, column_step=column_step, doubling=30)
    plane, search = rng.standard_normal((47 + side, 52 + side)), make_search(round_)
    match(poisoned(plane), (47, 52), corner, side, search)
    distances = textbook.search_distances(plane, corner, round_)
    members = set(map(tuple, search.members.tolist()))
    assert len(members) == size and corner in members
    ranked = sorted(distances[each] for each in textbook.nearest_of_each_lot(distances, round_))
    assert max(distances[member] for member in members) <= ranked[size - 1] * 1.001
    assert len(members & set(sorted(distances, key=distances.get)[:size])) >= 0.8 * size


@pytest.mark.parametrize("across", [(1, 0), (0, 1), (1, 1), (1, -1)])
def test_a_group_follows_an_edge_in_any_direction(rng, across):
    lines = np.tensordot(across, np.indices((72, 72)), 1)
    plane, search = rng.standard_normal(300)[lines], make_search(Round(8, 24, 32, 1, 0, 0))
    match(poisoned(plane), (64, 64), (32, 32), 8, search)
    assert np.count_nonzero(lines[*search.members.T] == lines[32, 32]) == 24


def test_a_reference_among_equal_patches_is_in_its_own_group():
    search = make_search(Round(8, 16, 24, 1, 0, 0))
    match(padded(40, 40), (32, 32), (30, 30), 8, search)
    assert [30, 30] in search.members.tolist()


@kernel
def solve(guide, noisy, members, ridge, group, sums):
    groups.gather(guide, members, group)
    groups.fit_mixing(group, groups.centre(group), ridge)
    groups.gather(noisy, members, group)
    groups.mix(group)
    for member in range(group.size):
        paste(group.estimates, member, sums, (members[member, 0], members[member, 1]), group.shape)


@pytest.mark.parametrize("contrast", [1, 30])
@pytest.mark.parametrize(("size", "side"), [(8, 4), (24, 5), (32, 7), (40, 8), (48, 9)])
def test_group_agrees_with_the_textbook(rng, size, side, contrast):
    guide = 500 + contrast * rng.standard_normal((31, 29))
    noisy = guide + rng.standard_normal(guide.shape)
    members = rng.integers(0, np.subtract(guide.shape, side - 1), (size, 2))
    group, sums = groups.make_group(size, Shape(side)), padded_copy(np.zeros(guide.shape))
    solve(poisoned(guide), poisoned(noisy), members, float(side**2), group, sums)

    patches = [np.s_[top : top + side, left : left + side] for top, left in members]
    stacks = [np.array([plane[at].ravel() for at in patches]) for plane in (guide, noisy)]
    estimates, trust = textbook.ridge_estimates(*stacks, side**2)
    expected = np.zeros(sums.shape)
    for at, estimate, weight in zip(patches, estimates, trust, strict=True):
        expected[at] += weight * estimate.reshape(side, side)
    np.testing.assert_allclose(group.trust[0, :size], trust, rtol=2e-3)
    np.testing.assert_allclose(group.estimates[:size, : side**2] / group.trust[0, :size, None], estimates, atol=0.05)
    np.testing.assert_allclose(sums, expected, rtol=2e-3)


@pytest.mark.parametrize("number", [0, 1, 2])
@pytest.mark.parametrize(
    "round_",
    [Round(6, 16, 16, 1.15, 0.5, 2.0), Round(9, 24, 24, 0.8, 0.0, 0.5), Round(7, 16, 16, 1.0, 0.5, 2.0, calm=0.1)],
)
def test_a_round_agrees_with_the_textbook(rng, round_, number):
    shape, sigmas = (2, 75, 43), (rng.uniform(0.8, 1.3, (2, 19, 11)) * [[[1]], [[0.6]]]).astype(np.float32)
    scene = rng.standard_normal(shape) * np.where(np.arange(43) < 20, 0.05, 2)  # flat groups, and others
    noise = sigmas.repeat(4, 1).repeat(4, 2)[:, :75, :43] * rng.standard_normal(shape)
    noisy, guide, partial = scene + noise, scene + 0.1 * noise, scene + (0.7 if number else 1) * noise
    state = make_state(noisy[:, None], sigmas, Region(0, 0, *shape[1:]))
    inside = np.s_[:, : shape[1], : shape[2]]
    state.guide[inside], state.partial[inside] = guide, partial
    with Workers(2) as workers:
        refine(state, round_, number, workers, ignore)
    expected = textbook.refinement_round(noisy, guide, partial, sigmas, round_, number)
    for found, wanted in zip((state.guide, state.partial), expected, strict=True):
        np.testing.assert_allclose(found[inside], wanted, atol=2e-3)


@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (16, 16), (33, 50)])
def test_the_pyramid_agrees_with_the_textbook(rng, shape):
    fine = rng.standard_normal(shape).astype(np.float32)
    down, across = (textbook.halving_matrix(size, pyramid.TAPS) for size in shape)
    halved = down @ fine @ across.T
    np.testing.assert_allclose(pyramid.halve(fine), halved, atol=1e-5)

    coarse = rng.standard_normal(halved.shape).astype(np.float32)
    down, across = (textbook.doubling_matrix(size, pyramid.DOUBLING_TAPS) for size in shape)
    expected = fine + 0.7 * down @ (coarse - halved) @ across.T
    pyramid.lend_low_frequencies(fine, coarse, 0.7)
    np.testing.assert_allclose(fine, expected, atol=1e-5)


def test_halving_keeps_brightness_and_leaves_white_noise_white_at_half_its_level(rng):
    coarse = pyramid.halve(5 + rng.standard_normal((600, 600), np.float32)) - 5
    assert coarse.mean() == pytest.approx(0, abs=0.01) and coarse.std() == pytest.approx(0.5, rel=0.02)
    assert abs(np.corrcoef(coarse[1:].ravel(), coarse[:-1].ravel())[0, 1]) < 0.03


def state_of(volume):
    return make_state(volume[None], np.ones((1, 1, 1), np.float32), Region(0, 0, *volume.shape[1:]))


@pytest.mark.parametrize("shape", [(3, 4, 4), (2, 9, 9)])
def test_coded_cubes_agree_with_the_textbook(rng, shape):
    volume = rng.standard_normal((5, 13, 11)) + 4 * (np.arange(11) > 5) * rng.random((5, 13, 1))
    atoms, goal = overcomplete_dct(shape[1], 75, shape[0]), Goal(max_error=0.9 * np.prod(shape) ** 0.5, least_weight=3)
    state = state_of(volume)
    with Workers(2) as workers:
        code_and_average(state, 0, Coder(lay_out(atoms, workers), goal, 1, 1.2, shape[0]), workers, ignore)
    expected = textbook.code_cubes(volume, atoms.astype(float), shape, goal.max_error, 3, 1.2)
    np.testing.assert_allclose(slices_in(state.guide, volume.shape)[0], expected, atol=1e-3)


@kernel
def match_across(plane, last, corner, shape, motion, trail):
    find_across(plane, last, corner, shape, motion, trail)


@pytest.mark.parametrize(("corner", "others"), [((0, 0, 0), range(5)), ((4, 9, 13), range(2, 7))])
@pytest.mark.parametrize("shape", [(1, 7, 7), (3, 4, 4)])
def test_matching_across_slices_finds_the_nearest_patches(rng, corner, others, shape):
    volume = rng.standard_normal((12, 25, 29))
    state, trail = state_of(volume), make_trail(Round(shape[1], 24, 8, 1, 0, 0, reach=2, favour=0.5))
    shifts = rng.integers(-5, 6, (12, 5, 1, 1, 2), np.int8)
    shifts[corner[0], others.index(corner[0])] = 0
    last, layout = tuple(np.subtract(volume.shape, shape)), Shape(shape[1], shape[0], state.pitch)
    match_across(state.guide[0], last, corner, layout, Motion(shifts, 5, (0, 12)), trail)
    moves = dict(zip(others, shifts[corner[0], :, 0, 0], strict=True))
    distances = textbook.distances_across(volume, corner, shape, moves, 0.5)
    members = {(*divmod(top, state.pitch), left) for top, left in trail.members.tolist()}
    assert len(members) == 24 and corner in members
    assert max(distances[member] for member in members) <= sorted(distances.values())[23] * 1.001


@pytest.mark.parametrize("pace", [(0, 0), (2, -1), (-3, 7)])
def test_a_pan_is_followed_through_noise(rng, pace):
    scene = rng.standard_normal((96, 96))
    volume = np.stack([np.roll(scene, np.multiply(pace, at), (0, 1)) for at in range(7)])
    with Workers(2) as workers:
        motion = follow(state_of(volume + 0.5 * rng.standard_normal(volume.shape)), range(7), 3, workers)
    assert (motion.shifts[3, :, 4:8, 4:8] == np.outer(range(-3, 4), pace)[:, None, None]).all()
