"""Everything that a run will read and write, worked out before any of it is done."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...files.errors import FileError
from ...files.formats import Format, format_by_name, format_of_file, looks_like_image
from ..options import Options
from ..places import STDIO, is_pipe, place_named
from ..values import FORMAT_NAMES, UsageError
from .inputs import Source, find_inputs
from .names import extended, natural, pages_folder, renamed, without_extension

JOB_OUTPUTS = ("target", "residual", "page")
RUN_OUTPUTS = ("index", "atlas", "save_dictionary", "json")


@dataclass(frozen=True)
class Job:
    """One input, and the files that go with it."""

    source: Path
    title: str  # its name without the folders above it, which a report should not give away
    target: Path
    format: Format | None  # None keeps the input's
    reference: Path | None = None
    residual: Path | None = None
    page: Path | None = None  # its report
    index: Path | None = None  # the page that lists a folder's reports

    @property
    def name(self) -> str:
        return "standard input" if self.source is STDIO else str(self.source)


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]  # those that are left to do
    all_jobs: list[Job]
    problems: list[tuple[str, str]]  # inputs that cannot be opened, and why
    is_many: bool
    n_passed_over: int = 0
    skipped: list[Job] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)  # files of the whole run that an earlier one has written
    index: Path | None = None
    atlas: Path | None = None
    save_dictionary: Path | None = None
    json: Path | None = None

    def outputs(self) -> Iterator[tuple[Path, str, Job | None]]:
        """Each file to be written, with the field that holds it and the job that writes it."""
        for job in self.jobs:
            yield from ((path, kind, job) for kind in JOB_OUTPUTS if (path := getattr(job, kind)))
        yield from ((path, kind, None) for kind in RUN_OUTPUTS if (path := getattr(self, kind)))

    def without_existing(self) -> Plan:
        """What is left to do of an earlier run. No file is replaced; the JSON lines and the index are continued."""
        done = {job for job in self.jobs if holds_something(job.target)}
        dropped = _drop_existing(self, ("index", "atlas", "save_dictionary"))
        if self.index and "index" in dropped and _is_index(self.index):
            del dropped["index"]
        return replace(
            self,
            jobs=[replace(job, **_drop_existing(job, JOB_OUTPUTS)) for job in self.jobs if job not in done],
            skipped=[job for job in self.jobs if job in done],
            kept=[getattr(self, kind) for kind in dropped],
            **dropped,
        )


def holds_something(target: Path) -> bool:
    return not is_pipe(target) and target.exists()


def _is_index(path: Path) -> bool:
    from ...judging.report.index import is_index

    return is_index(head_of_page(path))


def head_of_page(path: Path) -> bytes:
    """Nothing if it cannot be read."""
    from ...judging.report.index import HEAD_SIZE

    with suppress(OSError), path.open("rb") as file:
        return file.read(HEAD_SIZE)
    return b""


def _drop_existing(owner: Job | Plan, kinds: tuple[str, ...]) -> dict:
    return {kind: None for kind in kinds if (path := getattr(owner, kind)) and holds_something(path)}


def make_plan(options: Options) -> Plan:
    *names, output_name = options.paths
    output = place_named(output_name)
    ours = [path for path in (output, options.residual, options.reference) if path and path is not STDIO]
    inputs = find_inputs(names, recursive=options.recursive, avoid=ours)
    _check_side_files(options, inputs.many)
    to_folder = _means_folder(output_name, inputs.many, options)
    # In a folder, the atlas of an earlier run is no input.
    sources = [source for source in inputs.sources if not (inputs.many and _same_place(source.path, options.atlas))]
    if options.sequence:
        sources = _in_sequence(sources, inputs.many)
    jobs = []
    for source, reference in zip(sources, _references(sources, options.reference), strict=True):
        name = renamed(source.relative, options.format or _substitute_format(source))
        job = _job_into(output, name, source, options) if to_folder else _job_onto(output, source, options)
        jobs.append(_with_side_files(replace(job, reference=reference), name if inputs.many else None, options))
    return Plan(
        jobs,
        jobs,
        inputs.problems,
        is_many=inputs.many,
        n_passed_over=len(inputs.passed_over),
        index=options.report if inputs.many else None,
        atlas=options.atlas,
        save_dictionary=options.save_dictionary,
        json=options.json,
    )


def _in_sequence(sources: list[Source], many: bool) -> list[Source]:
    """Folder by folder, with frame 9 before frame 10."""
    if not many or any(is_pipe(source.path) for source in sources):
        raise UsageError("--sequence takes a folder or several files; a stack, a video or a stream needs no option")
    return sorted(sources, key=lambda source: (source.path.parent, natural(source.path.stem), source.path.name))


def _check_side_files(options: Options, many: bool) -> None:
    if options.mask and not options.mask.is_file():
        raise UsageError(f"--mask {options.mask}: no such file")
    if options.reference and not options.reference.exists():
        raise UsageError(f"--reference {options.reference}: no such file or directory")
    if options.atlas:
        _format_for(options.atlas, "--atlas ")
    if options.residual and not many:
        _format_for(options.residual, "--residual ")
    if options.residual and many and format_by_name(options.residual) and not options.residual.is_dir():
        raise UsageError(f"--residual {options.residual}: several inputs need a folder for their residuals")
    if options.report and many and is_pipe(options.report):
        raise UsageError(f"--report {options.report}: several inputs need a file, to keep their pages beside")


def _means_folder(name: str, many: bool, options: Options) -> bool:
    output = place_named(name)
    if is_pipe(output):
        if many:
            raise UsageError(f"{name}: several inputs need a folder as OUTPUT (or pipe in frames with cat)")
        return False
    if output.is_dir():
        return True
    named_as_folder = name.endswith(("/", os.sep))
    if (many or named_as_folder) and output.exists():
        raise UsageError(f"{name} is a file, but the last name must be the folder to write into")
    if many and not named_as_folder and format_by_name(output):
        raise UsageError(f"{name} names an image, but several inputs need a folder as OUTPUT")
    return many or named_as_folder or not (output.suffix or options.format or output.exists())


def _job_into(folder: Path, name: Path, source: Source, options: Options) -> Job:
    if is_pipe(source.path):
        raise UsageError(f"{source.path} is a pipe and has no name: OUTPUT must be a file or -, not a folder")
    return Job(source.path, source.title, folder / name, options.format or format_by_name(name))


def _job_onto(target: Path, source: Source, options: Options) -> Job:
    if is_pipe(target):
        return Job(source.path, source.title, target, options.format or format_by_name(target))
    return Job(source.path, source.title, target, options.format or _format_for(target, hint=", or give --format"))


def _with_side_files(job: Job, name: Path | None, options: Options) -> Job:
    """One of several jobs has a `name`, which its side files take inside their folders."""
    if name is None:
        return replace(job, residual=options.residual, page=options.report)
    if options.residual:
        job = replace(job, residual=options.residual / name)
    if index := options.report:
        job = replace(job, page=pages_folder(index) / extended(name, ".html"), index=index)
    return job


def _substitute_format(source: Source) -> Format | None:
    """For a file in a format that is only read."""
    if format_by_name(source.path) or is_pipe(source.path):
        return None
    format = format_of_file(source.path)
    return format.for_output if format and not format.writable else None


def _format_for(target: Path, option: str = "", hint: str = "") -> Format:
    format = format_by_name(target)
    if format and format.is_video and option:
        raise UsageError(f"{option}{target}: this is a picture, and cannot be written as {format.name}")
    if format is None:
        raise UsageError(f"{option}{target}: unknown format; end the name in one of {FORMAT_NAMES}{hint}")
    try:
        format.check_installed()
    except FileError as error:
        raise UsageError(f"{option}{target}: {error}") from error
    return format


def _same_place(path: Path, other: Path | None) -> bool:
    return other is not None and path.name == other.name and path.resolve() == other.resolve()


def _references(sources: list[Source], reference: Path | None) -> list[Path | None]:
    """In a folder of references: the file of the same name, or else of the same name in another format."""
    if reference is None or not reference.is_dir():
        return [reference] * len(sources)
    exact = [reference / source.relative for source in sources]
    folders = {path.parent for path in exact if not path.exists() and path.parent.is_dir()}
    others = {
        without_extension(path): path
        for folder in folders
        for path in sorted(folder.iterdir())
        if looks_like_image(path)
    }
    return [path if path.exists() else others.get(without_extension(path), path) for path in exact]
