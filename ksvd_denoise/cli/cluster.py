"""Spreading a run's files over a Dask cluster, whose workers see the same files under the same names."""

import logging
import os
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from .. import __version__
from ..files.errors import FileError, one_line
from ..progress import Listener, Progress
from .display import Display
from .job import Batch, run_job
from .machine import Machine
from .plan import Job
from .result import Failure, Result
from .tally import Tally
from .values import UsageError

try:
    import distributed
except ImportError as error:
    raise UsageError(
        "--scheduler needs the extra 'cluster': pip install \"dask[distributed]\" "
        '(or, in the project\'s folder, pip install ".[cluster]")'
    ) from error

CONNECT_SECONDS = 4
FILES_AHEAD = 4096  # submitted and not finished: enough for any cluster, and an archive is not one huge graph
PROGRESS_SECONDS = 0.25  # between a worker's reports on one file


@contextmanager
def connect(address: str) -> Iterator[distributed.Client]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)  # it would log tracebacks over the bars
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise UsageError(f"--scheduler {address}: not a scheduler's address ({one_line(str(error))})") from error
    except Exception as error:
        raise FileError(f"--scheduler {address}: no Dask scheduler answered in {CONNECT_SECONDS} s") from error
    with client:
        yield client


def run_on_cluster(client: distributed.Client, jobs: Sequence[Job], batch: Batch, tally: Tally) -> None:
    if not client.nthreads():
        tally.display.say("The cluster has no workers yet; waiting for one.")
    relay = _Relay(client, tally.display)
    # Each task carries the options: leave out the names of all the other files.
    batch = replace(batch, options=replace(batch.options, paths=[]))
    task = partial(_run_on_worker, batch=batch, topic=relay.topic, version=__version__)
    waiting = iter(jobs)
    running: dict[distributed.Future, Job] = {}
    finished = distributed.as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for job in islice(waiting, count):
            future = client.submit(task, _absolute(job), key=f"denoise-{secrets.token_hex(12)}")
            running[future] = job
            finished.add(future)

    submit(FILES_AHEAD)
    for future in finished:
        job, result = running.pop(future), _result_of(future, batch)
        relay.finish(_absolute(job).name)
        tally.add(job, result)
        future.release()  # or a worker's death would have the file done again
        submit(1)


def _result_of(future: distributed.Future, batch: Batch) -> Result | Failure:
    try:
        return future.result()
    except distributed.KilledWorker:
        return Failure("every worker that tried this file died; it may need more memory than they have")
    except Exception as error:
        if future.cancelled() or future.client.status != "running":
            scheduler = batch.options.scheduler
            raise FileError(f"--scheduler {scheduler}: the connection was lost; --skip-existing resumes") from error
        return Failure.of(error)


def _absolute(job: Job) -> Job:
    """Workers have working directories of their own."""
    paths: dict[str, Any] = {name: path.absolute() for name, path in vars(job).items() if isinstance(path, Path)}
    return replace(job, **paths)


def _run_on_worker(job: Job, batch: Batch, topic: str | None, version: str) -> Result | Failure:
    if version != __version__:
        return Failure(f"a worker has ksvd-denoise {__version__}, and this command {version}")
    worker = distributed.get_worker()

    @contextmanager
    def follow(name: str) -> Iterator[Listener]:
        last = 0.0

        def report(step: Progress) -> None:
            nonlocal last
            if topic and time.monotonic() - last > PROGRESS_SECONDS:
                last = time.monotonic()
                worker.log_event(topic, (os.fsencode(name), *step))

        yield report

    return run_job(job, batch, _machine_of(worker), follow)


@cache
def _machine_of(worker: distributed.Worker) -> Machine:
    """A worker runs a task on each of its threads. They share its cores as the files of a local run do."""
    return Machine(worker.state.nthreads)


class _Relay:
    """Shows the progress that workers report as if their files were being denoised here."""

    def __init__(self, client: distributed.Client, display: Display) -> None:
        self.topic = f"ksvd-denoise-{secrets.token_hex(8)}" if display.has_bars else None
        self._display = display
        self._open: dict[str, tuple[ExitStack, Listener]] = {}
        self._finished: set[str] = set()
        if self.topic:
            client.subscribe_topic(self.topic, self._receive)

    def finish(self, name: str) -> None:
        self._finished.add(name)
        if name in self._open:
            self._open.pop(name)[0].close()

    def _receive(self, event: tuple[float, tuple]) -> None:
        encoded, *step = event[1]
        name = os.fsdecode(encoded)
        if name in self._finished:  # a report may come after its result
            return
        if name not in self._open:
            following = ExitStack()
            self._open[name] = following, following.enter_context(self._display.following(name))
        self._open[name][1](Progress(*step))
