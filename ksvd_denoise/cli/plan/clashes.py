"""What must not happen, found before any work: two files in one place, an input or an older file lost."""

import os
import sys
import tempfile
import unicodedata
from collections.abc import Hashable, Iterator
from functools import cache
from pathlib import Path

from ..options import Options, flag
from ..places import STDIO, identity_of, is_pipe, is_stdout, is_terminal
from ..values import UsageError
from .plan import Job, Plan, holds_something

_OPTIONS = {"page": "report", "index": "report"}


def check_plan(plan: Plan, options: Options) -> None:
    """Raise a UsageError with a line for each clash. Not even --force allows these."""
    clashes = [*_stream_clashes(plan), *_file_clashes(plan, options), *_blocked_paths(plan)]
    if options.scheduler:
        clashes += _cluster_clashes(plan)
    if clashes:
        raise UsageError(*dict.fromkeys(clashes))


def files_to_replace(plan: Plan, options: Options) -> list[Path]:
    continued = ("json", "index") if options.skip_existing else ()
    return [path for path, kind, _ in plan.outputs() if kind not in continued and holds_something(path)]


def _role(kind: str, job: Job | None) -> str:
    if job is None:
        return flag(_OPTIONS.get(kind, kind))
    return f"the {'output' if kind == 'target' else _OPTIONS.get(kind, kind)} of {job.name}"


def _stream_clashes(plan: Plan) -> Iterator[str]:
    if any(job.source is STDIO for job in plan.jobs) and sys.stdin.isatty():
        yield "standard input is a terminal: pipe an image into it, or name a file"
    on_stdout = [_role(kind, job) for path, kind, job in plan.outputs() if is_stdout(path)]
    if len(on_stdout) > 1:
        yield f"standard output cannot take both {on_stdout[0]} and {on_stdout[1]}"
    for path, kind, job in plan.outputs():
        if kind != "json" and is_terminal(path):
            yield f"{_role(kind, job)} would go to a terminal: redirect it, or name a file"


def _file_clashes(plan: Plan, options: Options) -> Iterator[str]:
    readers = _readers(plan, options)
    writers: dict[Hashable, str] = {}
    for path, kind, job in plan.outputs():
        if is_pipe(path):
            continue
        identity, role = identity_of(path), _role(kind, job)
        if any(reader is not job or kind != "target" for reader in readers.get(identity, ())):
            yield f"{path} is an input of this run, and cannot also be {role}"
        lowered = unicodedata.normalize("NFC", str(path.resolve())).casefold()
        if identity in writers:
            yield f"{path} would be both {writers[identity]} and {role}"
        elif lowered in writers and _ignores_case(_nearest_existing(path)):
            yield f"{path} would be both {writers[lowered]} and {role}, since case is ignored there"
        writers[identity] = writers[lowered] = role


def _readers(plan: Plan, options: Options) -> dict[Hashable, list[Job | None]]:
    """The jobs that read each file as their source; None where it is a reference, the mask or the dictionary."""
    readers: dict[Hashable, list[Job | None]] = {}
    for job in plan.jobs:
        if not is_pipe(job.source):
            readers.setdefault(identity_of(job.source), []).append(job)
    for extra in {options.dictionary, options.mask, *(job.reference for job in plan.jobs)}:
        if extra:
            readers.setdefault(identity_of(extra), []).append(None)
    return readers


def _nearest_existing(path: Path) -> Path:
    return next(parent for parent in path.absolute().parents if parent.exists())


@cache
def _ignores_case(folder: Path) -> bool:
    """Only trying tells: Linux ignores case on a camera's card, and macOS may heed it."""
    with tempfile.NamedTemporaryFile(prefix=".case-", dir=folder) as probe:
        return (folder / Path(probe.name).name.upper()).exists()


def _blocked_paths(plan: Plan) -> Iterator[str]:
    files: dict[Path, str] = {}
    for path, kind, job in plan.outputs():
        if is_pipe(path):
            continue
        if path.is_dir():
            yield f"{path} is a folder, and cannot be {_role(kind, job)}"
        else:
            files[path.absolute()] = _role(kind, job)
    for folder, child in {path.parent: path for path in files}.items():
        if not (nearest := _nearest_existing(child)).is_dir():
            yield f"{nearest} is a file, and cannot be a folder for the output"
        elif not os.access(nearest, os.W_OK):
            yield f"{nearest}: no permission to write in this folder"
        for parent in (folder, *folder.parents):
            if parent in files:
                yield f"{parent} would be both a folder and {files[parent]}"


def _cluster_clashes(plan: Plan) -> Iterator[str]:
    for job in plan.jobs:
        if is_pipe(job.source) or is_pipe(job.target):
            yield "--scheduler needs files that the workers can reach, not pipes"
        elif job.target.exists() and job.target.samefile(job.source):
            yield "--scheduler cannot denoise in place: a file whose worker is lost would be denoised twice"
