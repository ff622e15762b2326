"""What every test may ask for: the public test images, and programs that are not Python's."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public test images, whose licences keep them out of this repository."""
    if not os.environ.get("KSVD_DATA"):
        pytest.skip("KSVD_DATA does not name a folder of test images")
    folder = Path(os.environ["KSVD_DATA"]).resolve()
    if not folder.is_dir():
        pytest.fail(f"KSVD_DATA names {folder}, which is not a folder")
    return folder


@pytest.fixture(scope="session")
def program():
    """`program("ffmpeg")` gives its path. A missing program skips the test, or fails it where CI is set."""

    def find(name):
        path = shutil.which(name)
        if path is None:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"{name} is not installed")
        return path

    return find


@pytest.fixture
def rng():
    return np.random.default_rng(0)
