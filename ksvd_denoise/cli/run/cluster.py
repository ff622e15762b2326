"""Spreading a run's files over a Dask cluster, whose workers see the same files under the same names."""

import asyncio
import json
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from ...files.errors import FileError, one_line, silence_libraries
from ...progress import Listener, Progress
from ...version import __version__
from ..options import Options
from ..output.display import Display, counted
from ..output.result import Failure, Result
from ..output.tally import Tally
from ..plan.plan import Job
from ..values import UsageError
from .arrival import Version, has_arrived, version_of
from .job import run_job
from .records import Common
from .resources import Resources

try:
    import distributed
    from distributed.comm import CommClosedError
except ImportError as error:
    raise UsageError(
        "--scheduler needs the extra 'cluster': pip install \"dask[distributed]\" "
        '(or, in the project\'s folder, pip install ".[cluster]")'
    ) from error


CONNECT_SECONDS = 4
FILES_AHEAD = 4096  # submitted and not finished: enough for any cluster, and an archive is not one huge graph
PROGRESS_SECONDS = 0.25  # between a worker's reports on one file
_KILLED = Failure("every worker that tried this file died; it may need more memory than they have")
_NOT_SHARED = Failure(
    "a worker wrote the output, but it is not here: the output folder must be shared with the workers"
)


@contextmanager
def connect(address: str) -> Iterator[distributed.Client]:
    for name in ("distributed", "distributed.client"):  # they would log tracebacks over the bars
        logging.getLogger(name).handlers = [logging.NullHandler()]
    try:
        asyncio.run(asyncio.wait_for(_knock(address), CONNECT_SECONDS))
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise UsageError(f"--scheduler {address}: not a scheduler's address ({one_line(str(error))})") from error
    except Exception as error:
        raise FileError(f"--scheduler {address}: no Dask scheduler answered in {CONNECT_SECONDS} s") from error
    with client:
        try:
            yield client
        except Exception as error:
            if client.status == "running" and not isinstance(error, (CancelledError, CommClosedError)):
                raise
            raise FileError(f"--scheduler {address}: the connection was lost; --skip-existing resumes") from error


async def _knock(address: str) -> None:
    """A client would wait for ever on a port that accepts the connection and then says nothing."""
    comm = await distributed.comm.connect(address, **distributed.Security().get_connection_args("client"))
    await comm.close()


def run_on_cluster(client: distributed.Client, jobs: Sequence[Job], common: Common, tally: Tally) -> None:
    if not client.nthreads():
        tally.display.say("The cluster has no workers yet; waiting for one.")
    relay = _Relay(client, tally.display)
    # Each task carries the options: leave out the names of all the other files.
    common = replace(common, options=_absolute(replace(common.options, paths=[])))
    task = partial(_run_on_worker, common=common, topic=relay.topic, version=__version__)

    def finish(job: Job, result: Result | Failure) -> None:
        relay.finish(job.title)
        tally.add(job, result)

    # A worker that dies takes all its files with it, and the scheduler blames them all.
    suspects = []
    for job, result in _results(client, task, jobs, FILES_AHEAD):
        if result is _KILLED:
            suspects.append(job)
        else:
            finish(job, result)
    if suspects:
        tally.display.say(f"Workers died on {counted(len(suspects), 'file')}; trying each alone.")
    for job, result in _results(client, task, suspects, 1):
        finish(job, result)


def _results(
    client: distributed.Client, task: Callable[[Job], Result | Failure], jobs: Sequence[Job], at_once: int
) -> Iterator[tuple[Job, Result | Failure]]:
    waiting = iter(jobs)
    running: dict[distributed.Future, tuple[Job, Version]] = {}
    finished = distributed.as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for job in islice(waiting, count):
            before = version_of(job.target)
            future = client.submit(task, _absolute(job), key=f"denoise-{secrets.token_hex(12)}")
            running[future] = job, before
            finished.add(future)

    submit(at_once)
    for future in finished:
        (job, before), result = running.pop(future), _result_of(future)
        if isinstance(result, Result) and not has_arrived(job.target, before):
            result = _NOT_SHARED
        yield job, result
        future.release()  # or a worker's death would have the file done again
        submit(1)


def _result_of(future: distributed.Future) -> Result | Failure:
    error = future.exception()  # raises if the scheduler is gone
    if isinstance(error, distributed.KilledWorker):
        return _KILLED
    return Failure.of(error) if error else future.result()


def _absolute[Record: (Job, Options)](record: Record) -> Record:
    """Workers have working directories of their own."""
    paths: dict[str, Any] = {name: path.absolute() for name, path in vars(record).items() if isinstance(path, Path)}
    return replace(record, **paths)


def _run_on_worker(job: Job, common: Common, topic: str | None, version: str) -> Result | Failure:
    if version != __version__:
        return Failure(f"a worker has ksvd-denoise {__version__}, and this command {version}")
    silence_libraries()
    worker = distributed.get_worker()

    @contextmanager
    def follow(name: str) -> Iterator[Listener]:
        last = 0.0

        def report(step: Progress) -> None:
            nonlocal last
            if topic and time.monotonic() - last > PROGRESS_SECONDS:
                last = time.monotonic()
                worker.log_event(topic, json.dumps([name, *step], default=float))

        yield report

    return run_job(job, common, _resources_of(worker), follow)


@cache
def _resources_of(worker: distributed.Worker) -> Resources:
    """A worker runs a task on each of its threads. They share its cores as the files of a local run do."""
    return Resources(worker.state.nthreads)


class _Relay:
    """Shows the progress that workers report as if their files were being denoised here."""

    def __init__(self, client: distributed.Client, display: Display) -> None:
        self.topic = f"ksvd-denoise-{secrets.token_hex(8)}" if display.has_bars else None
        self._display, self._lock = display, threading.Lock()
        self._open: dict[str, tuple[ExitStack, Listener]] = {}
        self._finished: set[str] = set()
        if self.topic:
            client.subscribe_topic(self.topic, self._receive)

    def finish(self, name: str) -> None:
        with self._lock:
            self._finished.add(name)
            if name in self._open:
                self._open.pop(name)[0].close()

    def _receive(self, event: tuple[float, str]) -> None:
        name, *step = json.loads(event[1])
        with self._lock:
            if name in self._finished:  # a report may come after its result
                return
            if name not in self._open:
                following = ExitStack()
                self._open[name] = following, following.enter_context(self._display.following(name))
            self._open[name][1](Progress(*step))
