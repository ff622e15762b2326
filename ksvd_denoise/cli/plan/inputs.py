"""From the names on the command line to the files that they mean."""

import glob
import os
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...files.formats import VIDEO_FORMATS, format_by_name, looks_like_image
from ...files.unsupported import ZARR_REFUSAL, is_zarr
from ..places import STDIO, identity_of, place_named


class Source(NamedTuple):
    path: Path
    relative: Path  # its name inside an output folder

    @property
    def title(self) -> str:
        return "standard input" if self.path is STDIO else self.relative.as_posix()


@dataclass
class Inputs:
    sources: list[Source] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)  # what cannot even be opened, and why
    many: bool = False  # whether the names could have meant several files, so that the output is a folder
    passed_over: set[Path] = field(default_factory=set)  # in folders, for being videos or in no format that is read


def find_inputs(names: Sequence[str], *, recursive: bool, avoid: Collection[Path]) -> Inputs:
    """Every file once, in a fixed order. The walk does not enter the folders in `avoid`."""
    inputs = Inputs(many=len(names) > 1 or _is_pattern(names[0]))
    avoided = {identity_of(path) for path in avoid}
    for name in names:
        for path in _matches(name, inputs):
            if path is not STDIO and is_zarr(path):
                inputs.problems.append((str(path), ZARR_REFUSAL))
            elif path is not STDIO and os.path.isdir(path):  # noqa: PTH112 (Path's raises if not allowed)
                inputs.many = True
                _add_folder(path, recursive, avoided, inputs)
            else:
                _add_file(path, inputs)
    inputs.sources = list(dict.fromkeys(inputs.sources))
    return inputs


def _is_pattern(name: str) -> bool:
    return bool({"*", "?"} & set(name)) and not _is_url(name) and not os.path.lexists(name)


def _is_url(name: str) -> bool:
    return bool(re.match(r"[a-zA-Z][\w+.-]+://", name)) and not os.path.lexists(name)


def _matches(name: str, inputs: Inputs) -> list[Path]:
    """Windows shells leave wildcards to the program. Brackets are none there, and are common in names."""
    if _is_url(name):
        inputs.problems.append((name, "an input is a local file, never a URL"))
        return []
    if not _is_pattern(name):
        return [place_named(name)]
    matches = sorted(glob.glob(name.replace("[", "[[]"), recursive=True))  # noqa: PTH207 (it may be absolute)
    if not matches:
        inputs.problems.append((name, "no file matches"))
    return [Path(match) for match in matches]


def _add_file(path: Path, inputs: Inputs) -> None:
    try:
        if path is not STDIO:
            path.stat()
    except OSError as error:
        inputs.problems.append((str(path), cause_of(error)))
    else:
        inputs.sources.append(Source(path, Path(path.name)))


def _add_folder(root: Path, recursive: bool, avoided: set[Hashable], inputs: Inputs) -> None:
    found = [Source(path, path.relative_to(root)) for path in _walk(root, recursive, avoided, inputs)]
    inputs.sources += found
    if not found and not any(name == str(root) for name, _ in inputs.problems):
        hint = "" if recursive else " (-r looks in subfolders too)"
        if any(path.parent == root and format_by_name(path) in VIDEO_FORMATS for path in inputs.passed_over):
            hint = " (a video is taken only when it is named)"
        inputs.problems.append((str(root), f"no images in this folder{hint}"))


def _walk(folder: Path, recursive: bool, avoided: set[Hashable], inputs: Inputs) -> Iterator[Path]:
    """Hidden folders hold thumbnails and trash, and links to folders may loop: neither is entered."""
    try:
        for path in sorted(folder.iterdir()):
            if looks_like_image(path):
                yield path
            elif not path.is_dir() or is_zarr(path):
                if not path.name.startswith("."):
                    inputs.passed_over.add(path)
            elif recursive and not (path.name.startswith(".") or path.is_symlink() or identity_of(path) in avoided):
                yield from _walk(path, recursive, avoided, inputs)
    except OSError as error:
        inputs.problems.append((str(folder), cause_of(error)))


def cause_of(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
