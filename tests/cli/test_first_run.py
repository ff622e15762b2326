"""The first run shares the compiling with a second process."""

import os
import subprocess

import numpy as np

import ksvd_denoise
from tests.cli.pictures import load, noisy, save


def test_the_late_kernels_come_from_the_helper_and_give_the_same_pixels(command, tmp_path_factory):
    image = noisy(channels=3)
    variables = {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("cache")), "NUMBA_DEBUG_CACHE": "1"}
    line = [*command, save("in.png", image), "out.png", "--threads", "2"]
    log = subprocess.check_output(line, env=os.environ | variables | {"PYTHONUNBUFFERED": "1"}, text=True).splitlines()

    def events(kernel):
        return [line.split()[2] for line in log if line.startswith("[cache] data") and kernel in line]

    assert events("rounds._paint") == events("network._feed") == ["loaded"]
    assert events("coding._paint") == ["saved"]
    np.testing.assert_array_equal(load("out.png"), ksvd_denoise.denoise(image))
