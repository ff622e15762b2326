import json
import math
import tracemalloc

import numpy as np
import pytest
from skimage.data import astronaut, camera
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.image.image import Image
from ksvd_denoise.judging.scores import compare, score
from ksvd_denoise.judging.simulate import add_noise


@pytest.mark.parametrize("shape", [(7, 7), (248, 249), (254, 255), (512, 300)])
def test_tiled_scores_are_those_of_scikit_image(shape):
    clean = astronaut()[: shape[0], : shape[1]]
    noisy = add_noise(image_of(clean), 25)
    before, after, peak = compare(image_of(clean), noisy, noisy)
    assert peak == 255
    for found, image in [(before, noisy), (after, noisy.clip(0, 255))]:
        assert found.psnr == pytest.approx(peak_signal_noise_ratio(clean, image, data_range=255))
        expected = structural_similarity(clean, image, data_range=255, channel_axis=-1)
        assert found.ssim == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("ends", "dtype", "limits", "peak"),
    [
        ((0, 20), "u1", None, 255),
        ((100, 3000), "u2", None, 4095),
        ((0, 40_000), ">u2", None, 65535),
        ((0, 200), "u2", (0, 1023), 1023),
        ((-32768, 32767), "i2", None, 65535),
        ((0.1, 0.7), "f4", None, 1),
        ((3, 240), "f4", None, 255),
        ((-2.5, 900), "f8", None, 902.5),
        ((1e-9, 3e-9), "f8", None, 2e-9),
    ],
)
def test_the_peak_fits_the_data(ends, dtype, limits, peak):
    clean = np.tile(np.array(ends, dtype), (8, 4))
    assert compare(Image(clean, "YX", limits=limits), clean, clean).peak == pytest.approx(peak)


@pytest.mark.parametrize("factor", [2.0**-90, 2.0**90])
def test_the_scale_of_floats_does_not_matter(factor):
    clean = camera()[:64, :64] - 200.3
    noisy = add_noise(image_of(clean), 2)
    assert score(image_of(clean * 2.0**-10), noisy * 2.0**-10) == pytest.approx(
        score(image_of(clean * factor), noisy * factor)
    )


def test_a_small_signal_on_a_large_offset_is_scored_exactly():
    clean = camera()[100:200, 100:200] + 1e6 + 0.5
    noisy = add_noise(image_of(clean), 10)
    assert score(image_of(clean), noisy).ssim == pytest.approx(
        structural_similarity(clean, noisy, data_range=np.ptp(clean)), abs=1e-4
    )


@pytest.mark.parametrize(("dtype", "factor"), [("u2", 257), ("u2", 1), ("f4", 1 / 255), ("f4", 1)])
def test_the_reference_may_have_another_depth(dtype, factor):
    clean = camera()[100:200, 100:200]
    image = clean ^ 5
    assert score(image_of(clean), (image * float(factor)).astype(dtype)) == pytest.approx(
        score(image_of(clean), image), rel=1e-5
    )


def test_no_data_and_alpha_do_not_count():
    clean = astronaut()[:90, :300].astype(np.float32)
    noisy = add_noise(image_of(clean), 10)
    expected = pytest.approx(score(image_of(clean[:, 40:]), noisy[:, 40:]))
    noisy[:, :20], noisy[:, 20:40] = np.nan, -9999
    assert score(image_of(clean, valid=noisy != -9999), noisy) == expected
    alpha = np.ones((90, 260, 1), np.float32)
    assert score(image_of(np.dstack([clean[:, 40:], alpha])), np.dstack([noisy[:, 40:], 0 * alpha])) == expected
    assert score(image_of(clean), np.full_like(clean, np.nan)) == (None, None)


def test_a_stack_is_scored_slice_by_slice():
    clean = camera()[:120, :50].reshape(3, 40, 50)
    noisy = add_noise(image_of(clean), 10)
    slices = [score(image_of(truth), tried) for truth, tried in zip(clean, noisy, strict=True)]
    assert score(image_of(clean), noisy).ssim == pytest.approx(np.mean([one.ssim for one in slices]))
    assert score(image_of(clean, "CYX"), noisy) == pytest.approx(score(image_of(clean), noisy))


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (2, 2), (6, 300)])
def test_tiny_pictures(shape):
    clean = np.full(shape, 100, np.uint8)
    assert score(image_of(clean), clean + 10) == pytest.approx((20 * math.log10(25.5), 0.9955), abs=1e-3)


def test_identical_pictures_give_strict_json():
    comparison = compare(image_of(camera()), camera() ^ 1, camera())
    assert comparison.describe().startswith("PSNR 48.13 -> inf dB")
    fields = json.loads(json.dumps(comparison.as_json(), allow_nan=False))
    assert (fields["psnr"], fields["ssim"]) == (None, 1)


def test_another_shape_is_refused():
    with pytest.raises(ValueError, match="shape 512x512, and the picture 512x511"):
        score(image_of(camera()), camera()[:, 1:])


def test_memory_does_not_follow_the_picture():
    clean = np.tile(camera(), (4, 4))
    score(image_of(clean[:9, :9]), clean[:9, :9])  # imports
    tracemalloc.start()
    score(image_of(clean), clean, threads=1)
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < 2 * clean.size


@pytest.mark.parametrize("offset", [2, 100, 1e4])
def test_ssim_far_from_the_reference(rng, offset):
    clean = rng.random((40, 40))
    expected = structural_similarity(clean, clean + offset, data_range=1)
    assert score(image_of(clean), clean + offset).ssim == pytest.approx(expected, abs=1e-5)
