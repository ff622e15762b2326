"""However a run ends, what was there is intact and nothing half written has a final name."""

import os
import signal
from pathlib import Path

import pytest

from tests.cli.pictures import noisy, save, tree

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

PATIENCE = 10  # seconds; a process that waited for its work would take far longer, or for ever


def half_written(command, start, wait_until):
    """A run that is certain to be in the middle of its output: it has had one frame, and waits for more."""
    Path("out.png").write_bytes(b"old")
    process = start([*command, "-", "out.png", "--force"])
    process.stdin.write(save("in.png").read_bytes())
    process.stdin.flush()
    wait_until(lambda: any(path.stat().st_size for path in Path().glob(".*")))
    return process


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_while_writing_leaves_no_file(command, start, wait_until, name, status):
    process = half_written(command, start, wait_until)
    process.send_signal(getattr(signal, name))
    assert process.wait(PATIENCE) == status
    assert b"Traceback" not in process.stderr.read()
    assert sorted(tree()) == ["in.png", "out.png"]
    assert tree()["out.png"] == b"old"


def test_a_kill_leaves_the_old_file_and_resuming_tidies_up(ksvd, command, start, wait_until):
    process = half_written(command, start, wait_until)
    process.kill()
    process.wait()
    assert tree()["out.png"] == b"old"
    Path("out.png").unlink()
    ksvd("in.png", "out.png", "--skip-existing")
    assert sorted(tree()) == ["in.png", "out.png"]


def test_ctrl_c_during_the_first_compile(command, start, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    process = start([*command, save("in.png"), "out.png", "--iterations", 10_000])
    assert process.stderr.readline().startswith(b"Compiling")
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert process.stderr.read() == b""
    assert list(tree()) == ["in.png"]


def test_ctrl_c_in_a_folder_and_then_resuming(ksvd, command, start, wait_until):
    for number in range(20):
        save(f"in/{number:02}.png", noisy(128, 128, seed=number))
    process = start([*command, "in", "out", "--threads", 2])
    wait_until(Path("out/00.png").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert set(tree("out")) < set(tree("in"))
    ksvd("in", "out", "--skip-existing")
    ksvd("in", "whole")
    assert tree("out") == tree("whole")


def test_a_full_disk(ksvd, command, start):
    import resource

    ksvd(save("in.png", noisy(200, 200)), "out.png")
    before = tree()
    process = start(
        [*command, "in.png", "out.png", "-f", "--sigma", 0],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # or Python's own cache would be cut short
    )
    [line] = process.communicate()[1].decode().splitlines()
    assert process.returncode == 1
    assert "out.png: file too large" in line
    assert tree() == before
