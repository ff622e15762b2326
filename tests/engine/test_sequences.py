"""Volumes, time-lapses and video are denoised across their slices, and never worse than one by one."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import tifffile
import xarray as xr
from scipy import ndimage
from skimage import data as pictures

from ksvd_denoise import denoise, fit, load_dictionary, save_dictionary
from ksvd_denoise.engine import tiles
from ksvd_denoise.engine.sequence import denoise_sequence
from ksvd_denoise.engine.stream import Stream
from ksvd_denoise.engine.tasks import Request
from ksvd_denoise.engine.threads import run_on_threads
from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.judging.atlas import draw_atlas
from ksvd_denoise.presets import PRESETS
from ksvd_denoise.progress import ignore
from tests.textbook import psnr

PHOTO = pictures.astronaut().astype(np.float32)
GREY = PHOTO.mean(axis=2)
UNRELATED = np.stack([GREY[top : top + 64, left : left + 72] for top in (60, 200, 330) for left in (100, 220, 350)])


def pan(n_frames, picture=GREY, pace=2):
    return np.stack([picture[70 + at : 134 + at, 140 + pace * at : 212 + pace * at] for at in range(n_frames)])


def blobs(depth=20):
    field = ndimage.gaussian_filter(np.random.default_rng(5).normal(size=(depth, 48, 56)), 2.5)
    return 128 + 70 * np.tanh(field / field.std())


def noisy(clean, sigma=20):
    return np.random.default_rng(1).normal(clean, sigma).astype(np.float32)


def run(image, sigma=20, preset="balanced", axes=None):
    return run_on_threads(Request(image_of(image, axes), sigma, PRESETS[preset]))


def gain_over_one_by_one(clean, image, sigma=20, **options):
    apart = denoise(image, sigma, axes="IYXS"[: image.ndim], **options)
    return psnr(clean, denoise(image, sigma, **options)) - psnr(clean, apart)


@pytest.mark.parametrize("sigma", [20, None])
@pytest.mark.parametrize("preset", PRESETS)
def test_a_volume_gains_with_every_preset(preset, sigma):
    assert gain_over_one_by_one(blobs(), noisy(blobs()), sigma, preset=preset) > 1.5


@pytest.mark.parametrize("picture", [GREY, PHOTO], ids=["grey", "colour"])
def test_motion_is_followed(picture):
    clean = pan(12, picture, pace=3)
    assert run(noisy(clean)).ways == ("tracks",) and gain_over_one_by_one(clean, noisy(clean)) > 3


@pytest.mark.parametrize("sigma", [20, None])
def test_unrelated_pictures_come_out_as_they_do_one_by_one(sigma):
    outcome = run(noisy(UNRELATED), sigma)
    assert outcome.ways == ("apart",)
    np.testing.assert_array_equal(outcome.array, denoise(noisy(UNRELATED), sigma, axes="IYX"))


def test_no_frame_beside_a_cut_is_worse():
    clean = np.concatenate([pan(7), pan(6, GREY[200:])])
    across, apart = denoise(noisy(clean), 20), denoise(noisy(clean), 20, axes="IYX")
    assert all(psnr(truth, one) > psnr(truth, other) for truth, one, other in zip(clean, across, apart, strict=True))


@pytest.mark.parametrize("axes", ["TCYX", "CTYX", "TYXC"])
def test_channels_never_mix(axes):
    movie = noisy(pan(6))
    both = np.stack([movie, movie + 1], axis=axes.index("C"))
    np.testing.assert_array_equal(denoise(both, 20, axes=axes).take(0, axes.index("C")), denoise(movie, 20))


def test_names_say_which_axis_is_a_sequence():
    movie = noisy(pan(6))
    named = [denoise(xr.DataArray(movie, dims=(name, "y", "x")), 20) for name in ("time", "sample")]
    np.testing.assert_array_equal(named, [denoise(movie, 20), denoise(movie, 20, axes="IYX")])


@pytest.mark.parametrize("shape", [(2, 40, 40), (3, 9, 50), (7, 1, 40), (40, 6, 6), (5, 20, 17)])
@pytest.mark.parametrize("preset", ["balanced", "best"])
def test_small_sequences_are_no_worse_than_they_were(shape, preset):
    clean = np.broadcast_to(blobs()[0, : shape[1], : shape[2]], shape)
    assert psnr(clean, denoise(noisy(clean), 20, axes="TYX", preset=preset)) > psnr(clean, noisy(clean)) + 2


def test_pixels_without_data_stay_as_they_are():
    image = noisy(pan(8))
    image[2], image[4:6, 10:30, 20:40] = np.nan, np.inf
    result, absent = denoise(image, 20), ~np.isfinite(image)
    np.testing.assert_array_equal(result[absent], image[absent])
    assert np.std((result - pan(8))[~absent]) < 7


@pytest.mark.parametrize("sigma", [20, None])
def test_a_fixed_pattern_is_not_taken_for_detail(rng, sigma):
    clean = pan(10, pace=0)[:1].repeat(10, 0)
    assert gain_over_one_by_one(clean, noisy(clean, 14) + rng.normal(0, 14, clean.shape[1:]), sigma) > 0.3


@pytest.mark.parametrize(("blur", "least"), [(0.55, 1), (0.8, 0), (2, 0)])
def test_noise_that_neighbouring_slices_share_is_not_counted_as_independent(rng, blur, least):
    noise = ndimage.gaussian_filter1d(rng.normal(size=blobs().shape), blur, axis=0)
    assert gain_over_one_by_one(blobs(), blobs() + 20 * noise / noise.std(), None) >= least


def test_a_quiet_slice_is_not_smoothed_with_its_noisy_neighbours():
    clean = pan(7)
    image = noisy(clean, np.array([25, 25, 25, 3, 25, 25, 25])[:, None, None])
    assert psnr(clean[3], denoise(image)[3]) > psnr(clean[3], image[3])


def test_flashes_keep_their_height_among_few_photons(rng):
    spot = np.hypot(*np.indices((64, 64)) % 32 - 16) < 5
    rest = np.linspace(0.7, 4, 64) * np.ones((48, 64, 1))
    flashes = 3 * spot * 0.85 ** (np.arange(48) % 16)[:, None, None]
    counts = rng.poisson(rest + flashes).astype(np.float32)
    result = denoise(counts)
    assert (result - rest)[16::16, spot].mean() > 0.72 * 3
    assert gain_over_one_by_one(rest + flashes, counts, None) > 2


@pytest.mark.parametrize("sigma", [20, None])
def test_runs_tiles_threads_and_dask_agree_and_leave_no_seam(monkeypatch, sigma):
    clean = np.moveaxis(np.stack([pan(20), pan(20, GREY[100:])]), 0, 1)
    whole = denoise(noisy(clean), sigma, axes="TIYX", preset="fast")
    for name, value in {"LEAST_RUN": 10, "_RUN_PIXELS": 0, "_RUN_TILE_SIDES": {1: 64}}.items():
        monkeypatch.setattr(tiles, name, value)
    cut = denoise(noisy(clean), sigma, axes="TIYX", preset="fast", threads=1)
    lazy = denoise(da.from_array(noisy(clean), chunks=(7, 1, 50, 50)), sigma, axes="TIYX", preset="fast")
    np.testing.assert_array_equal(lazy.compute(), cut)
    np.testing.assert_array_equal(denoise(noisy(clean), sigma, axes="TIYX", preset="fast", threads=3), cut)
    assert all(psnr(clean[at], cut[at]) > psnr(clean[at], whole[at]) - 0.5 for at in (9, 10))


def test_a_stream_looks_back_and_forgets_frames_of_another_size():
    clean, stream = pan(8), Stream()
    requests = [Request(image_of(frame), 20, PRESETS["balanced"]) for frame in [*noisy(clean), noisy(clean)[0, :50]]]
    first, *_, last, other = (stream.run(request, 2, ignore).array for request in requests)
    np.testing.assert_array_equal(first, denoise(noisy(clean)[0], 20))
    np.testing.assert_array_equal(other, denoise(noisy(clean)[0, :50], 20))
    assert psnr(clean[-1], last) > psnr(clean[-1], denoise(noisy(clean)[-1], 20)) + 1.5


@pytest.mark.parametrize("count", [1, 36, 40, 70])
def test_a_sequence_of_frames_is_read_only_a_little_ahead(count):
    clean, taken = blobs(70)[:count, :32, :32], []
    frames = (taken.append(frame) or image_of(frame) for frame in noisy(clean))
    results = []
    for outcome in denoise_sequence(frames, Request(image_of(clean[0]), 20, PRESETS["fast"]), 2):
        assert len(taken) <= len(results) + 40
        results.append(outcome.array)
    assert psnr(clean, np.array(results)) > psnr(clean, denoise(noisy(clean), 20, preset="fast")) - 0.3


def test_atoms_with_depth_are_saved_drawn_and_serve_a_single_picture(tmp_path):
    denoiser = fit(noisy(blobs()), 20)
    save_dictionary(tmp_path / "atoms.npz", denoiser.dictionary)
    loaded = load_dictionary(tmp_path / "atoms.npz")
    assert loaded.patch_shape == (6, 6, 6) and loaded.atoms.shape == (1, 342, 216)
    np.testing.assert_array_equal(denoise(noisy(blobs()), 20, dictionary=loaded), denoiser.denoise(noisy(blobs())))
    assert psnr(blobs()[0], denoiser.denoise(noisy(blobs())[0])) > 30
    changed = replace(loaded, atoms=np.concatenate([loaded.atoms[..., :180], -loaded.atoms[..., 180:]], axis=2))
    assert (draw_atlas(changed) != draw_atlas(loaded)).any()  # the last slice is drawn too


def test_flat_atoms_serve_across_slices():
    flat = fit(noisy(pan(1)[0]), 20).dictionary
    assert gain_over_one_by_one(pan(8), noisy(pan(8)), dictionary=flat) > 1.5


@pytest.mark.parametrize(
    ("name", "least"), [("carphone", 34.3), ("tennis", 28.63), ("motorbike", 30.73), ("brainweb", 34.33)]
)
def test_the_standard_sequences_come_out_cleaner_than_bm4d(data, name, least):
    clean = tifffile.imread(data / f"sequences/{name}.tif")
    assert psnr(clean, denoise(np.random.default_rng(0).normal(clean, 25), 25).clip(0, 255)) > least


@pytest.mark.parametrize("zoom", [0.2, 0.3, 0.5])
def test_frames_tell_noise_from_detail_that_is_as_fine(zoom):
    clean = np.broadcast_to(ndimage.zoom(pictures.gravel(), zoom, order=1)[:100, :100].astype(float), (12, 100, 100))
    image = noisy(clean, 4)
    assert psnr(clean, denoise(image)) > psnr(clean, image) + 3


def test_clean_video_keeps_its_fine_still_texture(data):
    clean = tifffile.imread(data / "sequences/tennis.tif").astype(np.float32)
    assert psnr(clean, denoise(clean) + 1e-3) > 46


@pytest.mark.parametrize("sigma", [20, None])
@pytest.mark.parametrize("blank", [0, np.nan])
@pytest.mark.parametrize("kept", ["last slices", "ball", "bar"])
def test_blank_slices_and_backgrounds_do_not_hide_the_noise(kept, blank, sigma):
    clean = pan(24, pace=1)
    depth, rows, columns = np.indices(clean.shape)
    inside = {
        "last slices": depth >= 15,
        "ball": np.hypot(np.hypot(rows - 32, columns - 36), 2 * depth - 24) < 27,
        "bar": columns > 42,
    }[kept]
    image = np.where(inside, noisy(clean), blank)
    across, apart = (denoise(image, sigma, axes=axes, preset="fast")[inside] for axes in ("TYX", "IYX"))
    assert psnr(clean[inside], across) > psnr(clean[inside], apart) + 0.5


@pytest.mark.parametrize("order", [[0] * 6, [0, 1, 2, 3, *[3] * 8], np.arange(12) // 2])
def test_repeated_frames_are_no_worse_than_one_by_one(order):
    assert gain_over_one_by_one(pan(6)[order], noisy(pan(6))[order], None, preset="fast") >= 0
