import errno
import os
import stat
import subprocess
import sys
import threading

import pytest

from ksvd_denoise.files.atomic import atomic_file, discard_leftovers
from ksvd_denoise.files.errors import FileError
from ksvd_denoise.files.formats import TIFF, looks_like_image
from ksvd_denoise.files.reading import read
from ksvd_denoise.files.writing import write
from tests.files.helpers import picture_of, ramp

unix = pytest.mark.skipif(os.name != "posix", reason="needs Unix's modes, links and pipes")


def put(path, data=b"new"):
    with atomic_file(path) as file:
        file.write(data)


def python(code, *arguments, **options):
    prelude = "import os, sys; from pathlib import Path; from ksvd_denoise.files.atomic import *\n"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-B", "-c", prelude + code, *arguments], check=True, env=environment, **options)


def test_the_file_appears_only_at_the_end_in_a_new_folder(tmp_path):
    path = tmp_path / "a" / "b" / "c.png"
    with atomic_file(path) as file:
        file.write(b"new")
        assert not path.exists()
    assert path.read_bytes() == b"new"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("trouble", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), FileError)]
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, trouble, seen):
    path = tmp_path / "a.png"
    path.write_bytes(b"old")
    with pytest.raises(seen), atomic_file(path) as file:
        file.write(b"half")
        raise trouble
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


@unix
def test_a_new_file_has_the_usual_mode_and_a_replaced_one_its_own(tmp_path):
    usual, new, private = (tmp_path / name for name in "abc")
    usual.touch()
    private.touch(0o600)
    put(new)
    put(private)
    assert new.stat().st_mode == usual.stat().st_mode
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


@unix
def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    put(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


@unix
def test_the_longest_name(tmp_path):
    put(tmp_path / ("x" * 255))
    assert (tmp_path / ("x" * 255)).read_bytes() == b"new"
    with pytest.raises(FileError, match="too long"):
        put(tmp_path / ("x" * 256))
    assert len(list(tmp_path.iterdir())) == 1


@unix
def test_a_tiff_goes_through_a_named_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=write, args=(picture_of(ramp()), pipe, TIFF))
    writer.start()
    assert (read(pipe).pixels == ramp()).all()
    writer.join()
    assert pipe.is_fifo()


@unix
def test_standard_output_that_is_a_file_is_appended_to_and_not_replaced(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(b"old ")
    with path.open("ab") as output:
        python("with atomic_file(Path('/dev/stdout')) as file: file.write(b'new')", stdout=output)
    assert path.read_bytes() == b"old new"


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(FileError, match="is a folder"):
        put(tmp_path)


def test_an_abrupt_exit_can_remove_its_partial_files(tmp_path):
    python("with atomic_file(Path(sys.argv[1])): abandon_writes(); os._exit(0)", tmp_path / "a.png")
    assert not list(tmp_path.iterdir())


def test_what_a_killed_process_left_is_no_image_and_is_discarded_by_its_final_name(tmp_path):
    die = "with atomic_file(Path(sys.argv[1])) as file: file.write(b'GIF89a'); file.flush(); os._exit(0)"
    python(die, tmp_path / "a.gif")
    discard_leftovers([tmp_path / "b.gif", tmp_path / "missing" / "a.gif"])
    (leftover,) = tmp_path.iterdir()
    assert not looks_like_image(leftover)
    discard_leftovers([tmp_path / "a.gif"])
    assert not leftover.exists()


@unix
def test_a_disk_that_fills_up_is_named_for_every_codec(tmp_path):
    fill = """
import resource, numpy
from ksvd_denoise.files import formats, picture, writing
noise = picture.Picture.from_array(numpy.random.default_rng(0).integers(0, 256, (64, 64, 3), "u1"), formats.NPY)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for name in "png jpg tif webp avif bmp gif ppm npy".split():
    try:
        writing.write(noise, Path(sys.argv[1], name), formats.format_named(name))
    except FileError as error:
        assert str(error) == "file too large", (name, error)
"""
    python(fill, tmp_path)
    assert not list(tmp_path.iterdir())
