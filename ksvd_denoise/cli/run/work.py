"""Carrying out a plan. Importing this loads the engine."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from ...compute.cores import usable_cores
from ...compute.jit import on_compile
from ...files.codecs.threads import allowance
from ...restore.dictionary import Dictionary
from ..options import Options
from ..output.tally import Tally
from ..places import is_pipe
from ..plan.plan import Job, Plan
from .job import run_job
from .records import Common
from .resources import Resources

COMPILING = "Compiling for this processor. This happens once; later runs start quickly."


def work(plan: Plan, options: Options, tally: Tally) -> None:
    threads = allowance.threads = options.threads or usable_cores()

    def begin_compiling() -> None:
        from .compiling import compile_ahead

        tally.display.say(COMPILING)
        compile_ahead(options.settings, 1 if options.scheduler else threads)

    with on_compile(begin_compiling):
        if options.scheduler:
            from .cluster import connect, run_on_cluster

            with connect(options.scheduler) as client:  # first, so that a wrong address costs no learning
                run_on_cluster(client, plan.jobs, _common(plan, options, threads, tally), tally)
            return
        common, first = _common(plan, options, threads, tally), plan.jobs[0]
        if options.sequence:
            from .sequence import run_sequences

            run_sequences(plan, common, threads, tally)
        elif is_pipe(first.source):
            from .stream import run_stream

            for result in run_stream(first, common, threads, tally.display.following):
                tally.add(first, result)
        else:
            _run_here(plan.jobs, common, Resources(threads), tally)


def _common(plan: Plan, options: Options, threads: int, tally: Tally) -> Common:
    dictionary: Dictionary | None = None
    if options.dictionary:
        from .dictionaries import read_dictionary

        dictionary = read_dictionary(options.dictionary, options)
    elif options.shares_dictionary and plan.is_many and not options.sequence:
        from .dictionaries import learn_from_files

        # Finished files count too, so that a resumed run learns the same atoms.
        sources = [job.source for job in plan.all_jobs]
        with tally.display.learning() as progress:
            dictionary = learn_from_files(sources, options, threads, progress)
    return Common(options, dictionary, len(plan.jobs))


def _run_here(jobs: Sequence[Job], common: Common, resources: Resources, tally: Tally) -> None:
    waiting, stopped = iter(jobs), threading.Event()

    def take_jobs(_: int) -> None:
        try:
            while not stopped.is_set() and (job := next(waiting, None)):
                tally.add(job, run_job(job, common, resources, tally.display.following))
        finally:  # no job is left, or the results cannot be written down
            stopped.set()

    n_lanes = min(resources.threads, len(jobs))
    with ThreadPoolExecutor(n_lanes) as pool:
        list(pool.map(take_jobs, range(n_lanes)))
