"""`denoise` on arrays."""

import gc
import weakref

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from ksvd_denoise import denoise, estimate_noise
from ksvd_denoise.engine import tiles
from ksvd_denoise.presets import PRESETS
from tests.textbook import psnr

GREY = data.camera()[90:250, 170:340]
COLOUR = data.astronaut()[40:170, 150:290]


def noisy(clean, sigma=20, seed=0):
    return (clean + np.random.default_rng(seed).normal(0, sigma, clean.shape)).astype(np.float32)


@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
def test_the_presets_rank_in_order_far_above_the_best_blur(clean):
    image = noisy(clean)
    blur = max(psnr(clean, ndimage.gaussian_filter(image, width, axes=(0, 1))) for width in (0.6, 0.8, 1, 1.3))
    scores = [psnr(clean, denoise(image, 20, preset=name)) for name in ("classic", "fast", "balanced", "best")]
    assert scores == sorted(scores) and scores[0] > blur + 2


@pytest.mark.parametrize("sigma", [20, None])
@pytest.mark.parametrize("option", ["strength", "chroma"])
def test_a_vanishing_strength_is_none(option, sigma):
    image = noisy(COLOUR[:64, :64])
    np.testing.assert_allclose(denoise(image, sigma, **{option: 1e-20}), denoise(image, sigma, **{option: 0}))


@pytest.mark.parametrize("preset", PRESETS)
def test_threads_do_not_change_a_pixel(preset):
    image = noisy(data.astronaut()[:330, 100:190])
    assert (denoise(image, 20, preset=preset, threads=1) == denoise(image, 20, preset=preset, threads=5)).all()


@pytest.mark.parametrize(
    "option",
    [
        {"patch_size": 5},
        {"patch_size": 12},
        {"atoms": 100},
        {"atoms": 300},
        {"iterations": 0},
        {"tolerance": 0.5},
        {"budget": 1.05},
        {"sparsity": 4},
        {"patch_size": np.uint8(16)},
        {"update": "power"},
        {"init": "patches"},
        {"init": "builtin"},
        {"strength": 1.1},
    ],
    ids=str,
)
def test_each_option_changes_the_result_and_still_denoises(option):
    image = noisy(GREY)
    result = denoise(image, 20, preset="classic", **option)
    assert psnr(GREY, result) > psnr(GREY, image) + 6
    assert (result != denoise(image, 20, preset="classic")).any()


@pytest.mark.parametrize(
    "option",
    [{"sigma": -1}, {"sigma": np.nan}, {"preset": "x"}, {"patch_size": 1}, {"threads": 0}, {"channel_axis": 3}],
    ids=str,
)
def test_a_senseless_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        denoise(COLOUR, **{"sigma": 5} | option)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (7, 7), (9, 13, 3), (70, 2), (2, 8, 64), (0, 5)])
def test_tiny_pictures_keep_their_shape_and_brightness(shape, preset):
    image = noisy(np.full(shape, 100), 2)
    result = denoise(image, 2, preset=preset)
    assert result.shape == shape and (np.abs(result - 100) < 7).all()


@pytest.mark.parametrize("dtype", ["u1", "i2", ">u2", "i4", "u8", "f2", "f8"])
def test_dtypes_are_kept_and_agree(dtype):
    image = noisy(GREY / 2 + 64, 8).round()
    result = denoise(image.astype(dtype), 8, preset="fast")
    assert result.dtype == dtype
    assert np.abs(result - denoise(image, 8, preset="fast")).mean() < 0.3


def test_the_seed_decides_the_draws():
    first, again, other = (denoise(noisy(GREY), 20, preset="fast", seed=seed) for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


def test_the_channel_axis_may_be_anywhere():
    image = noisy(COLOUR)
    planar = denoise(np.moveaxis(image, 2, 0), 20, channel_axis=0, preset="fast")
    assert (np.moveaxis(planar, 0, 2) == denoise(image, 20, preset="fast")).all()


def test_slices_and_separate_channels_never_mix():
    image = noisy(COLOUR)
    alone = np.stack([denoise(image[..., band], 20, preset="fast") for band in range(3)], axis=-1)
    assert (denoise(image, 20, separate_channels=True, preset="fast") == alone).all()
    assert (denoise(np.moveaxis(image, 2, 0), 20, preset="fast") == np.moveaxis(alone, 2, 0)).all()


def test_what_is_hidden_stays_and_does_not_bleed():
    image, hidden = noisy(COLOUR), np.zeros((*COLOUR.shape[:2], 1), bool)
    hidden[30:60, 40:90] = True
    rgba = np.dstack([np.where(hidden, [9e9, 0, 9e9], image), ~hidden]).astype(np.float32)
    masked = np.ma.masked_array(rgba[..., :3], np.repeat(hidden, 3, 2))
    with_nan, with_alpha, with_mask = (denoise(each, 20) for each in (np.where(hidden, np.nan, image), rgba, masked))
    assert (with_alpha == np.dstack([np.where(hidden, rgba[..., :3], with_nan), ~hidden])).all()
    assert (with_mask.mask == masked.mask).all() and (with_mask.data == with_alpha[..., :3]).all()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("peak", [1e3, 1e5, 1e7])
def test_a_star_far_above_the_noise_keeps_its_flux_and_its_sky(preset, peak):
    rows, columns = np.mgrid[-48:48, -48:48]
    clean = peak * np.exp(-(rows**2 + columns**2) / 6)
    result = denoise(noisy(clean, 1), 1, preset=preset)
    assert result.sum() == pytest.approx(clean.sum(), rel=0.01)
    assert np.abs(result - clean)[clean < 1].max() < 4
    assert np.std((result - clean)[clean < 1]) < 0.3


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("outlier", [-3.4e38, 1e20])
def test_an_absurd_pixel_spoils_nothing_around_it(preset, outlier):
    image = noisy(GREY)
    spoiled = image.copy()
    spoiled[70, 70] = outlier
    result = denoise(spoiled, 20, preset=preset)
    assert result[70, 70] == pytest.approx(outlier, rel=1e-3)
    result[70, 70] = GREY[70, 70]
    assert psnr(GREY, result) > psnr(GREY, denoise(image, 20, preset=preset)) - 0.1


@pytest.mark.parametrize("preset", ["classic", "fast", "balanced"])
def test_tiles_leave_no_seam(monkeypatch, preset):
    clean = data.camera()[:400, 60:460]
    whole = denoise(noisy(clean), 20, preset=preset)
    monkeypatch.setattr(tiles, "TILE_SIDE", 208)
    tiled = denoise(noisy(clean), 20, preset=preset)
    assert abs(psnr(clean, tiled) - psnr(clean, whole)) < 0.02
    assert np.sqrt(np.mean((tiled - whole) ** 2, axis=0)).max() < 0.5


def test_progress_reports_each_iteration_and_rises_to_one():
    records = []
    denoise(noisy(COLOUR), 20, iterations=2, progress=records.append)
    assert [record.iteration for record in records if record.atoms_per_patch] == [1, 2]
    fractions = [record.fraction for record in records if record.stage == "restore"]
    assert fractions == sorted(fractions) and fractions[-2] > 0.99 and fractions[-1] == 1


@pytest.mark.parametrize(("shape", "sigma"), [((150, 130), 20), ((2, 90, 130, 4), 20), ((2, 2, 130, 70), None)])
def test_a_dask_array_gives_the_same_pixels_lazily(monkeypatch, shape, sigma):
    dask_array = pytest.importorskip("dask.array")
    monkeypatch.setattr(tiles, "TILE_SIDE", 96)
    image, reads = noisy(np.resize(GREY, shape)), []
    lazy = dask_array.from_array(image, chunks=50).map_blocks(lambda block: reads.append(1) or block, meta=image[:0])
    result = denoise(lazy, sigma, preset="fast")
    assert not reads
    assert (result.compute() == denoise(image, sigma, preset="fast")).all()
    assert estimate_noise(lazy) == estimate_noise(image)


def test_a_budget_of_zero_leaves_the_atom_count_to_decide():
    image = noisy(GREY)
    assert psnr(GREY, denoise(image, 20, preset="classic", budget=0, sparsity=3)) > psnr(GREY, image) + 3


def test_a_single_row_is_denoised():
    assert denoise(noisy(np.zeros((1, 2000)), 1), 1).std() < 0.5


def test_a_mask_means_the_same_in_every_form():
    dask_array = pytest.importorskip("dask.array")
    image, valid = noisy(COLOUR), np.ones(COLOUR.shape[:2], bool)
    image[20:50, 30:70], valid[20:50, 30:70] = -999, False
    expected = denoise(image, 20, valid=valid, preset="fast")
    lazy = dask_array.ma.masked_equal(dask_array.from_array(image, chunks=64), -999)
    result = denoise(lazy, 20, preset="fast")
    assert result.chunks == lazy.chunks
    assert (result.compute().filled(-999) == expected).all()


def test_arrays_are_freed_without_the_garbage_collector():
    denoise(noisy(COLOUR), threads=3)  # compiling keeps frames alive
    gc.disable()
    try:
        image = noisy(COLOUR)
        references = [weakref.ref(image), weakref.ref(denoise(image, threads=3))]
        del image
        assert [reference() is None for reference in references] == [True, True]
    finally:
        gc.enable()


def test_large_patches_under_a_tiny_sigma_take_few_atoms_and_lose_nothing():
    image, records = noisy(GREY[:60, :60], 5), []
    result = denoise(image, 0.1, patch_size=17, preset="classic", iterations=2, progress=records.append)
    assert 0 < max(record.atoms_per_patch for record in records) <= 64
    assert np.abs(result - image).max() < 0.5
