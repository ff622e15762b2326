"""The account of a run: a line for whatever needs one, and a summary."""

import sys
import threading
import time
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Self

from ...presets import Way
from ..options import Options
from ..places import STDIO
from ..plan.plan import Job, Plan
from .display import Display, counted
from .result import Failure, Result, added, describe_mended, describe_ways
from .run_files import RunFiles


def _open_display(n_files: int | None, quiet: bool) -> Display:
    """`n_files` is None for one input, which may turn out to be a stream of frames."""
    if quiet or not sys.stderr.isatty():
        return Display(quiet)
    from .bars import Bars

    return Bars(n_files)


class Tally:
    """Takes results from any thread, and sums them up when its `with` block ends."""

    def __init__(self, plan: Plan, options: Options) -> None:
        self.plan = plan
        self.display: Display = _open_display(len(plan.jobs) if plan.is_many else None, options.quiet)
        self.n_failed = self._n_doubted = 0
        self._started = time.perf_counter()
        self._lock = threading.Lock()
        self._files = RunFiles(plan, options)
        self._last: Result | None = None
        self._mended: tuple[int, int] | None = None
        self._has_told_of_repair = False
        self._ways = Counter[Way]()
        self._sigmas: list[float] = []
        self._scores: list[tuple[float | None, float | None]] = []

    def __enter__(self) -> Self:
        for name, cause in self.plan.problems:
            self._note_failure(name, Path(name).name, Failure(cause))
            self._files.add_line({"input": name, **Failure(cause).as_json()})
        for path in self.plan.kept:
            self.display.say(f"{path} exists, and is kept as it is")
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.display.close()
        self._files.close()
        if kind is None:
            self._say_summary()
            self._files.write_the_rest()

    def add(self, job: Job, result: Result | Failure) -> None:
        with self._lock:
            self.display.advance()
            if isinstance(result, Failure):
                frame = f", frame {len(self._sigmas) + 1}" if self._sigmas and not self.plan.is_many else ""
                self._note_failure(job.name + frame, job.title, result)
            else:
                self._note_result(job, result)
            self._files.add_line({"input": str(job.source), "output": str(job.target), **result.as_json()})

    def _note_failure(self, name: str, title: str, failure: Failure) -> None:
        self.n_failed += 1
        self._files.note_failure(title, failure)
        self.display.error(f"{name}: {failure.cause}")

    def _note_result(self, job: Job, result: Result) -> None:
        repeated = not self.plan.is_many and self._last and self._last.losses == result.losses
        if result.losses and not repeated:
            self.display.warn(f"{job.name}: not kept: {'; '.join(result.losses)}")
        for note in result.notes:
            self.display.say(f"{job.name}: {note}")
        if result.has_outliers and not self._has_told_of_repair:
            self._has_told_of_repair = True
            self.display.say(f"{job.name}: many hot pixels or other outliers are kept; --repair mends them")
        if result.doubt:
            self._n_doubted += 1
            if self._n_doubted == 1:
                self.display.warn(f"{job.name}: {result.doubt}")
        if result.comparison:
            self._scores.append(result.comparison.after)
            if self.plan.is_many:
                self.display.say(f"{job.target}: {result.describe()}")
        self._files.note_result(job, result)
        self._sigmas.append(result.sigma)
        self._ways.update(result.ways)
        self._mended = added(self._mended, result.mended)
        self._last = result

    def _say_summary(self) -> None:
        if self._n_doubted > 1:
            self.display.warn(f"--sigma is also far from the noise of {counted(self._n_doubted - 1, 'other file')}")
        if not self.plan.all_jobs:
            return
        if self.plan.is_many:
            self.display.say(self._summary("file"))
        elif len(self._sigmas) > 1:
            self.display.say(self._summary("frame"))
        elif self.plan.skipped:
            self.display.say(f"{self.plan.skipped[0].target} exists: skipped")
        elif self._last and not self.n_failed:
            target = self.plan.jobs[0].target
            self.display.say(f"{'standard output' if target is STDIO else target}: {self._last.describe()}")

    def _summary(self, noun: str) -> str:
        parts = [f"{counted(len(self._sigmas), noun)} denoised in {time.perf_counter() - self._started:.1f} s"]
        if self._sigmas:
            low, high = (f"{extreme(self._sigmas):.4g}" for extreme in (min, max))
            parts.append(f"sigma {low}" if low == high else f"sigma {low} to {high}")
            parts[-1] += describe_ways(way for way, _ in self._ways.most_common()) + describe_mended(self._mended)
        for column, template in enumerate(("mean PSNR {:.2f} dB", "mean SSIM {:.3f}")):
            if known := [value for score in self._scores if (value := score[column]) is not None]:
                parts.append(template.format(fmean(known)))
        if self.plan.n_passed_over:
            parts.append(f"{counted(self.plan.n_passed_over, 'other file')} passed over")
        parts += [
            f"{count:,} {fate}"
            for count, fate in ((len(self.plan.skipped), "skipped"), (self.n_failed, "failed"))
            if count
        ]
        return ", ".join(parts)
