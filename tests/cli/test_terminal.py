import os
import re
import signal
from pathlib import Path

import pytest

from tests.cli.pictures import noisy, png_frames, save, tree
from tests.cli.terminal import Terminal

pytestmark = pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")

SHOW_CURSOR, HIDE_CURSOR = b"\x1b[?25h", b"\x1b[?25l"


def test_a_bar_for_each_iteration_and_one_for_the_reconstruction(command, start):
    terminal = Terminal(start, [*command, save("in.png"), "[red]x.png", "--sigma", 15, "--iterations", 3])
    assert terminal.finish() == 0
    *_, first, second, third, restore, closing = terminal.text.strip().splitlines()
    for number, line in enumerate((first, second, third), 1):
        assert re.search(rf"K-SVD {number}/3 .* 100% \d+\.\d\d atoms/patch, error \d\.\d+", line)
    assert re.search("Reconstruction .* 100%", restore)
    assert closing.startswith("[red]x.png: 64x64, sigma 15")


def test_a_folder_has_a_bar_for_the_run_and_one_for_the_file(command, start):
    for name in ("[red]a.png", "[red]b.png"):
        save(f"in/{name}", noisy(200, 200))
    terminal = Terminal(start, [*command, "in", "out"])
    assert terminal.finish() == 0
    assert re.search(r"All files .* of 2 files.*\s+\[red\][ab].png .*%", terminal.text)
    assert "K-SVD" not in terminal.text
    assert terminal.text.strip().splitlines()[-1].startswith("2 files denoised")


def test_bars_stay_out_of_a_stream(command, start):
    Path("frames").write_bytes(save("in.png").read_bytes() * 3)
    with Path("frames").open("rb") as source, Path("out").open("wb") as target:
        terminal = Terminal(start, [*command, "-", "-"], stdin=source, stdout=target)
    assert terminal.finish() == 0
    assert "3 frames denoised" in terminal.text
    assert len(png_frames(tree()["out"])) == 3 and tree()["out"].startswith(b"\x89PNG")


def test_a_missing_file_is_one_line_here_too(command, start):
    terminal = Terminal(start, [*command, "missing.png", "out.png"])
    assert terminal.finish() == 1
    assert terminal.text.replace("\r", "") == "error: missing.png: no such file or directory\n"


def test_ctrl_c_gives_the_cursor_back(command, start):
    terminal = Terminal(start, [*command, save("in.png", noisy(400, 400)), "out.png", "--iterations", 10_000])
    terminal.read(until="K-SVD")
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.finish() == 130
    assert terminal.raw.rindex(SHOW_CURSOR) > terminal.raw.rindex(HIDE_CURSOR)
    assert list(tree()) == ["in.png"]


@pytest.mark.parametrize(("answer", "status"), [("y\n", 0), ("\n", 2), ("no\n", 2)])
def test_a_file_is_replaced_only_after_a_yes(command, start, answer, status):
    old = save("b.png", noisy(seed=1)).read_bytes()
    terminal = Terminal(start, [*command, save("a.png"), "b.png", "-q"])
    assert "b.png exists" in terminal.read(until="[y/N]")
    terminal.type(answer)
    assert terminal.finish() == status
    assert (tree()["b.png"] == old) == (status == 2)


@pytest.mark.parametrize("names", ["in.png -", "in.png /dev/stdout", "in.png /dev/stderr", "- out.png"])
def test_image_bytes_never_meet_a_terminal(command, start, names):
    save("in.png")
    terminal = Terminal(start, [*command, *names.split()])
    assert terminal.finish() == 2
    [line] = terminal.text.splitlines()
    assert "terminal" in line
