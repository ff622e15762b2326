"""Time and memory beside the last release, in one run and on the same libraries. It needs a git checkout."""

import pickle
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from .inputs import SIGMA, camera_mosaic, cuts, grey, noisy_8_bit, photo_6mp, photo_20mp, save, scratch
from .peers import grey_photos
from .processes import cost, run
from .protocol import ROOT, Options, Timing, main, noisy, print_table, side_by_side

RELEASE = "0e1a752"  # version 0.1.0
HEADER = ["work", "the release, s", "now, s", "speed"]
_SERVE = """
import pickle, sys
from ksvd_denoise import denoise
while line := sys.stdin.readline():
    if line.strip():
        pictures, options = pickle.load(open(line.strip(), "rb"))
        denoise(pictures[0][..., :256, :] if pictures[0].size > 2e6 else pictures[0], **options)
    else:
        for picture in pictures:
            denoise(picture, **options)
    print(flush=True)
"""


@cache
def homes() -> dict[str, Path]:
    folder = ROOT / "out" / f"release-{RELEASE}"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", RELEASE, "ksvd_denoise"], cwd=ROOT)
        with tarfile.open(fileobj=BytesIO(archive)) as files:
            files.extractall(folder)
    return {"release": folder, "now": ROOT}


def row(name: str, calls: Mapping[str, Callable[[], Any]], rounds: int, warm: bool = False) -> list[object]:
    return _cells(name, *side_by_side(calls, rounds, warm=warm).values())


def _cells(name: str, then: Timing, now: Timing) -> list[object]:
    return [name, f"{then.seconds:.3f}", f"{now.seconds:.3f}", f"{then.over(now):.2f}x"]


def _cases(options: Options) -> Iterator[tuple[str, list[np.ndarray], dict[str, Any]]]:
    photos, colour = [noisy(photo, SIGMA) for photo in grey_photos(options)], noisy_8_bit(photo_6mp(options), 10)
    for preset in ("classic", "fast", "balanced", "best"):
        yield f"`{preset}`, Set12's pictures of 512x512", photos, {"sigma": SIGMA, "preset": preset}
    yield "`fast`, the same on one thread", photos, {"sigma": SIGMA, "preset": "fast", "threads": 1}
    yield "the same pictures, no options", photos, {}
    yield "20 pictures of 64x64, no options", list(cuts(grey(colour), 20, 64, 64)), {}
    yield "a stack of 32 unrelated slices of 128x128", [cuts(grey(colour), 32, 128, 128)], {}
    yield "6 megapixels of colour, white noise", [colour], {}
    yield "6 megapixels of camera noise", [camera_mosaic(options)], {}


def library(options: Options) -> None:
    """`denoise`, warm, with each version in a process of its own."""

    def ask(server: subprocess.Popen, line: object = "") -> None:
        print(line, file=server.stdin, flush=True)
        assert server.stdout.readline(), "the server has ended"

    with ExitStack() as stack, scratch() as folder:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        servers = {
            name: stack.enter_context(subprocess.Popen([sys.executable, "-c", _SERVE], cwd=home, **pipes))
            for name, home in homes().items()
        }

        def time(name: str, pictures: list[np.ndarray], keywords: dict[str, Any]) -> list[object]:
            (folder / "case").write_bytes(pickle.dumps((pictures, keywords)))
            for server in servers.values():
                ask(server, folder / "case")
            is_slow = pictures[0].size > 2e6 or keywords.get("preset") == "best"
            calls = {version: partial(ask, server) for version, server in servers.items()}
            return row(name, calls, options.rounds * (1 if is_slow else 3))

        print_table(HEADER, (time(*case) for case in _cases(options)))


def photos(options: Options) -> None:
    """Colour photos with noise of sigma 10, from PNG to PNG through the command, with no options."""

    def time(photo: np.ndarray, threads: int) -> list[object]:
        with scratch() as folder:
            paths = save(noisy_8_bit(photo, 10), folder / "in.png"), folder / "out.png"
            for home in homes().values():  # so that compiling is not counted
                run(save(noisy_8_bit(photo[:256, :256], 10), folder / "small.png"), paths[1], home=home)
            calls = {name: partial(cost, *paths, "--threads", threads, home=home) for name, home in homes().items()}
            timings = side_by_side(calls, options.slow_rounds, warm=False).values()
        name = f"{photo[..., 0].size / 1e6:.0f} megapixels, {threads} threads"
        return [*_cells(name, *timings), *(timing.result.megabytes for timing in timings)]

    cases = [(photo_6mp(options), 2), (photo_20mp(options), 2), (photo_20mp(options), 8)]
    print_table([*HEADER, "the release, peak MB", "now"], (time(*case) for case in cases))


def starts(options: Options) -> None:
    """The command's first run, which compiles, on the demo's photo; and a later one, on 32x32 pixels."""
    with scratch() as folder:
        photo, target = ROOT / "sample_images/noisy/cat.png", folder / "out.png"
        tiny = save(noisy_8_bit(photo_6mp(options)[:32, :32]), folder / "in.png")

        def first_run(home: Path) -> None:
            run(photo, target, home=home, NUMBA_CACHE_DIR=mkdtemp(dir=folder))

        later = {name: partial(run, tiny, target, home=home) for name, home in homes().items()}
        first = {name: partial(first_run, home) for name, home in homes().items()}
        rows = [row("a later run", later, 5 * options.rounds, warm=True), row("the first", first, options.slow_rounds)]
    print_table(HEADER, rows)


if __name__ == "__main__":
    main(library, photos, starts)
