import numpy as np
import pytest

from ksvd_denoise import denoise
from ksvd_denoise.engine import tasks
from ksvd_denoise.noise.estimate import reader
from tests.noise.test_safety import GREY, PHOTO

UNEVEN = np.linspace(3, 15, GREY.shape[1])


@pytest.mark.parametrize(
    ("make", "n_readings"),
    [
        (lambda noise: GREY + UNEVEN * noise[..., 0], 1),
        (lambda noise: PHOTO + 10 * noise, 1),
        (lambda noise: PHOTO + [2, 10, 40] * noise, 3),
        (lambda noise: np.pad(GREY + UNEVEN * noise[..., 0], 40), 2),
    ],
    ids=["grey", "colour", "unlike channels", "framed"],
)
def test_a_sample_is_read_once_and_no_pixel_changes_for_that(rng, monkeypatch, make, n_readings):
    picture, readings, read = make(rng.standard_normal(PHOTO.shape)), [], reader.read_sample
    monkeypatch.setattr(reader, "read_sample", lambda *arguments: readings.append(1) or read(*arguments))
    result = denoise(picture, preset="fast")
    assert len(readings) == n_readings
    monkeypatch.setattr(tasks, "RememberingReader", lambda: read)
    np.testing.assert_array_equal(result, denoise(picture, preset="fast"))
