"""What all benchmarks share: the images, the noise, the scores, the clock and the command line.

A benchmark is a few sections, each a function of `Options` whose docstring is its heading:

    def speed(options):
        "Ours beside theirs"
        timings = side_by_side({"ours": ours, "theirs": theirs}, options.rounds)
        print_table(["ratio"], [[timings["theirs"].over(timings["ours"])]])

    if __name__ == "__main__":
        main(speed)
"""

import argparse
import csv
import inspect
import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
from PIL import Image

from ksvd_denoise.compute.cores import usable_cores
from ksvd_denoise.image.arrays import image_of
from ksvd_denoise.judging.scores import score
from ksvd_denoise.judging.simulate import add_noise

ROOT = Path(__file__).parent.parent
PRESETS = ("classic", "fast", "balanced", "best")
SMOKE_SIDE = 96


@dataclass(frozen=True)
class Options:
    images: int | None = None  # the most from each set
    rounds: int = 3
    smoke: bool = False  # tiny inputs, to check that a benchmark runs
    run_bm3d: bool = False  # in place of its recorded PSNR

    @property
    def slow_rounds(self) -> int:
        """For calls that take many seconds."""
        return max(1, self.rounds // 3)

    def figure(self, name: str) -> Path:
        """Where a picture goes. Only a full run may replace the one in the docs."""
        folder = ROOT / ("out" if self.images else "docs/images")
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def few(self, items: Sequence[Any]) -> list[Any]:
        """As many of the items as were asked for, evenly spread."""
        count = min(len(items), self.images or len(items))
        return [items[part * len(items) // count] for part in range(count)]

    def names(self, folder: str) -> list[str]:
        """The images of a set, named as in the tables of published results: "set12/01.png"."""
        return self.few([f"{folder}/{path.name}" for path in sorted(data(folder).glob("*.png"))])

    def load(self, name: str) -> np.ndarray:
        return self.cut(np.array(Image.open(data(name))))

    def cut(self, image: np.ndarray) -> np.ndarray:
        return image[:SMOKE_SIDE, :SMOKE_SIDE].copy() if self.smoke else image

    def count(self, full: int) -> int:
        """How many files, frames, slices or signals to use."""
        return max(4, full // 50) if self.smoke else full


def data(name: str) -> Path:
    if not os.environ.get("KSVD_DATA"):
        sys.exit("Set KSVD_DATA to the folder of test images that docs/benchmarks.md describes.")
    return Path(os.environ["KSVD_DATA"]) / name


def recorded(name: str) -> dict[tuple[str, int], float]:
    """A table of another method's PSNR, by image and sigma."""
    with data(name).open(newline="") as file:
        return {(row["image"], int(row["sigma"])): float(row["psnr"]) for row in csv.DictReader(file)}


def noisy(clean: np.ndarray, sigma: float) -> np.ndarray:
    """White noise from seed 0, as float32, unclipped."""
    return add_noise(image_of(clean), sigma)


def psnr(clean: np.ndarray, result: np.ndarray) -> float:
    """With a peak of 255, on the result clipped to 0-255 and not rounded."""
    return float(10 * np.log10(255**2 / np.mean(np.square(result.clip(0, 255).astype(np.float64) - clean))))


def ssim(clean: np.ndarray, result: np.ndarray) -> float | None:
    return score(replace(image_of(clean), limits=(0, 255)), result).ssim


@dataclass
class Timing:
    times: list[float] = field(default_factory=list)
    result: Any = None  # of the last call

    @property
    def seconds(self) -> float:
        return median(self.times)

    def over(self, other: Timing) -> float:
        """How many times as long this took: the median of each round's ratio."""
        return median(mine / theirs for mine, theirs in zip(self.times, other.times, strict=True))


def side_by_side(calls: Mapping[str, Callable[[], Any]], rounds: int, *, warm: bool = True) -> dict[str, Timing]:
    """Time the calls in turn, round after round, so that a drifting machine affects them alike.

    Each is first called once untimed. Pass `warm=False` if they have been warmed on something smaller.
    """
    for call in calls.values() if warm else ():
        call()
    timings = {name: Timing() for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.perf_counter()
            timings[name].result = call()
            timings[name].times.append(time.perf_counter() - start)
    return timings


Method = Callable[[np.ndarray, float], np.ndarray]  # a noisy picture and its sigma, to the denoised picture


@dataclass
class Trial(Timing):
    """One method's times and scores over several pictures."""

    psnrs: list[float] = field(default_factory=list)
    ssims: list[Any] = field(default_factory=list)

    @property
    def psnr(self) -> float:
        return fmean(self.psnrs)

    @property
    def ssim(self) -> float:
        return fmean(self.ssims)


def race(methods: Mapping[str, Method], pictures: Sequence[np.ndarray], sigma: float, rounds: int) -> dict[str, Trial]:
    """Denoise each clean picture, with noise added, by all the methods side by side."""
    for method in methods.values():
        method(noisy(pictures[0][:SMOKE_SIDE, :SMOKE_SIDE], sigma), sigma)
    trials = {name: Trial() for name in methods}
    for clean in pictures:
        image = noisy(clean, sigma)
        calls = {name: partial(method, image, sigma) for name, method in methods.items()}
        for name, timing in side_by_side(calls, rounds, warm=False).items():
            trials[name].times += timing.times
            trials[name].psnrs.append(psnr(clean, timing.result))
            trials[name].ssims.append(ssim(clean, timing.result))
    return trials


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row appears as soon as it is known. Floats get two decimals."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()


def hardware() -> str:
    from cpuinfo import get_cpu_info

    from ksvd_denoise.compute.simd import VECTOR_BYTES

    return (
        f"{get_cpu_info().get('brand_raw', platform.machine())}, usable cores: {usable_cores()}, "
        f"{8 * VECTOR_BYTES}-bit vectors, {platform.system()}, Python {platform.python_version()}"
    )


def main(*sections: Callable[[Options], None]) -> None:
    """Run the sections that the command line names, or all of them."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(by_name))
    parser.add_argument("--images", type=int, help="use at most so many images of each set")
    parser.add_argument("--rounds", type=int, default=Options.rounds, help="timed runs; a third as many if slow")
    parser.add_argument("--run-bm3d", action="store_true", help="run BM3D where its PSNR is on record")
    parser.add_argument("--smoke", action="store_true", help="only check, on tiny inputs, that it runs")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(by_name):
        parser.error(f"no section is named {', '.join(unknown)}; choose from {', '.join(by_name)}")
    options = Options(1, 1, smoke=True) if given.smoke else Options(given.images, given.rounds)
    options = replace(options, run_bm3d=given.run_bm3d)

    print(hardware() + ("\n\n**Smoke test: these figures mean nothing.**\n" if options.smoke else "\n"))
    for name in given.sections or by_name:
        heading, _, method = (inspect.getdoc(by_name[name]) or name).partition("\n\n")
        print(f"## {heading.removesuffix('.')}\n\n{method}".strip() + "\n", flush=True)
        by_name[name](options)
