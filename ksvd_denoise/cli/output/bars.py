"""Progress bars for a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import BarColumn, ProgressColumn, Task, TaskID, TaskProgressColumn, TimeRemainingColumn
from rich.progress import Progress as Table
from rich.table import Column
from rich.text import Text

from ...progress import Listener, Progress
from ..exiting import at_exit
from .display import Display, counted, harmless

MOST_ITERATIONS_SHOWN = 12
LEARNING_SHARE = 0.15  # of a file's bar


class _Field(ProgressColumn):
    """A task's field as plain text; rich's own columns would read a file's name as markup."""

    def __init__(self, name: str, column: Column) -> None:
        super().__init__(column)
        self.name = name

    def render(self, task: Task) -> Text:
        return Text(harmless(task.fields.get(self.name, "")))


class _TimeLeft(TimeRemainingColumn):
    def render(self, task: Task) -> Text:
        if task.fields.get("timed") and not task.finished and task.time_remaining is not None:
            return super().render(task).append(" left")
        return Text()


class Bars(Display):
    """One picture gets a bar for each K-SVD iteration and one for the reconstruction, which stay on screen.

    A folder or a stream gets one bar for the run and one for the current picture, which do not.
    """

    has_bars = True

    def __init__(self, n_files: int | None) -> None:
        super().__init__()
        self._table = Table(
            _Field("label", Column(min_width=14, max_width=28, no_wrap=True)),
            BarColumn(bar_width=22),
            TaskProgressColumn(),
            _Field("note", Column(no_wrap=True)),
            _TimeLeft(compact=True, table_column=Column(no_wrap=True)),
            console=Console(stderr=True),
            redirect_stdout=False,  # it may be carrying the picture
        )
        self._n_files, self._n_done, self._n_started = n_files, 0, 0
        self._run: TaskID | None = None
        self._current: TaskID | None = None
        self._active: list[object] = []  # the pictures being denoised, oldest first
        at_exit.callback(self.close)  # or the cursor would stay hidden
        self._table.start()
        if n_files is not None:
            self._show_run()

    @contextmanager
    def learning(self) -> Iterator[Listener]:
        with self._brief("Shared dictionary", share_of_learning=1) as listener:
            yield listener

    @contextmanager
    def following(self, name: str) -> Iterator[Listener]:
        with self._lock:
            self._n_started += 1
            alone = self._n_files is None and self._n_started == 1
            if not alone and self._run is None:
                self._show_run()
        if alone:
            yield self._detailed()
        else:
            with self._brief(name.rpartition("/")[2]) as listener:
                yield listener

    def advance(self) -> None:
        with self._lock:
            self._n_done += 1
            if self._run is not None:
                self._table.update(self._run, completed=self._n_done, note=self._count())

    def close(self) -> None:
        if self._run is not None or not self._table.tasks:
            self._table.live.transient = True
        with suppress(OSError):  # the terminal has been closed
            self._table.stop()

    def _write(self, line: str, style: str) -> None:
        with suppress(OSError):
            self._table.console.print(Text(line, style), soft_wrap=True)

    def _count(self) -> str:
        if self._n_files is None:
            return counted(self._n_done, "frame")
        return f"{self._n_done:,} of {counted(self._n_files, 'file')}"

    def _show_run(self) -> None:
        for task in self._table.task_ids:
            self._table.update(task, visible=False)
        label = "Stream" if self._n_files is None else "All files"
        self._run = self._table.add_task(
            "", total=self._n_files, completed=self._n_done, label=label, note=self._count(), timed=True
        )
        self._current = self._table.add_task("", total=1)

    @contextmanager
    def _brief(self, name: str, share_of_learning: float = LEARNING_SHARE) -> Iterator[Listener]:
        """Of the pictures that are denoised side by side, the oldest is shown."""
        furthest = 0.0

        def listen(step: Progress) -> None:
            nonlocal furthest
            furthest = max(furthest, _overall(step, share_of_learning))
            if self._current is not None and self._active[:1] == [listen]:
                self._table.update(self._current, completed=furthest, label=name)

        self._active.append(listen)
        try:
            listen(Progress("measure", 0))
            yield listen
        finally:
            self._active.remove(listen)

    def _detailed(self) -> Listener:
        rows: dict[int, TaskID] = {}  # by iteration; the reconstruction is 0

        def listen(step: Progress) -> None:
            if step.stage == "measure":
                return
            with self._lock:
                if step.iteration not in rows:
                    rows[step.iteration] = self._add_row(step, rows)
            self._table.update(rows[step.iteration], completed=step.fraction)
            if step.stage == "learn" and step.fraction == 1:
                note = f"{step.atoms_per_patch:.2f} atoms/patch, error {step.error:.3f}"
                self._table.update(rows[step.iteration], note=note)

        return listen

    def _add_row(self, step: Progress, rows: dict[int, TaskID]) -> TaskID:
        if step.stage == "restore":
            return self._table.add_task("", total=1, label="Reconstruction", timed=True)
        if (oldest := step.iteration - MOST_ITERATIONS_SHOWN) > 0:
            self._table.update(rows[oldest], visible=False)
        return self._table.add_task("", total=1, label=f"K-SVD {step.iteration}/{step.iterations}")


def _overall(step: Progress, share_of_learning: float) -> float:
    if step.stage == "learn":
        return share_of_learning * (step.iteration - 1 + step.fraction) / step.iterations
    return share_of_learning + (1 - share_of_learning) * step.fraction if step.stage == "restore" else 0
