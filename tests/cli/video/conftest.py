import pytest

from tests.cli.videos import Ffmpeg


@pytest.fixture
def ffmpeg(program):
    return Ffmpeg(program)
