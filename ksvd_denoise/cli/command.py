"""The command from its arguments to its exit status."""

import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from ..files.atomic import discard_leftovers
from ..files.errors import silence_libraries
from .options import Options, parse
from .output.display import Display, counted, harmless
from .output.result import Failure
from .output.tally import Tally
from .plan.clashes import check_plan, files_to_replace
from .plan.inputs import cause_of
from .plan.plan import Plan, make_plan
from .values import UsageError

DONE, FAILED, WRONG_USAGE = 0, 1, 2
MOST_CLASHES_SHOWN = 20


def run(arguments: Sequence[str]) -> int:
    silence_libraries()
    display = Display()
    try:
        options = parse(arguments)
        return options if isinstance(options, int) else _carry_out(options)
    except UsageError as error:
        for line in error.args[:MOST_CLASHES_SHOWN]:
            display.error(line)
        if len(error.args) > MOST_CLASHES_SHOWN:
            display.error(f"and {len(error.args) - MOST_CLASHES_SHOWN:,} more such clashes")
        return WRONG_USAGE
    except BrokenPipeError:  # `--help | head`: the reader has seen enough
        pass
    except OSError as error:
        display.error(f"{error.filename}: {cause_of(error)}" if error.filename else cause_of(error))
    except Exception as error:
        display.error(Failure.of(error).cause)
    return FAILED


def _carry_out(options: Options) -> int:
    plan = make_plan(options)
    check_plan(plan, options)
    if options.skip_existing:
        plan = plan.without_existing()
    if options.dry_run:
        _print_plan(plan, options)
    if not options.force and (existing := files_to_replace(plan, options)):
        _get_consent(existing, may_ask=not options.dry_run)
    if options.dry_run:
        return FAILED if plan.problems else DONE

    with Tally(plan, options) as tally:
        if plan.jobs:
            from .run.work import work

            work(plan, options, tally)
    if options.scheduler or options.skip_existing:  # a worker, or an earlier run, may have been killed
        discard_leftovers(path for path, _, _ in plan.outputs())
    return FAILED if tally.n_failed else DONE


def _print_plan(plan: Plan, options: Options) -> None:
    replaced = set(files_to_replace(plan, options))
    for path, _, job in plan.outputs():
        line = f"{job.name} -> {path}" if job else f"-> {path}"
        typer.echo(harmless(f"{line} (exists)" if path in replaced else line))
    for job in plan.skipped:
        typer.echo(harmless(f"{job.name} -> {job.target} (skipped)"))
    for name, cause in plan.problems:
        Display().error(f"{name}: {cause}")


def _get_consent(existing: list[Path], may_ask: bool) -> None:
    first, *others = existing
    fact = f"{first} and {counted(len(others), 'other file')} exist" if others else f"{first} exists"
    them = "them" if others else "it"
    if not (may_ask and sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError(f"{fact}: --force replaces {them}, --skip-existing keeps {them}")
    print(harmless(f"{fact}. Replace {them}? [y/N] "), end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UsageError("nothing was replaced")
