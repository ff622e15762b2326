"""The files that belong to a whole run: the JSON lines, the dictionary, its atlas and the report's index."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ...files.errors import FileError
from ...files.formats import format_by_name
from ..options import Options
from ..places import STDIO, blaming, is_pipe, relative_link, save
from ..plan.names import natural, pages_folder
from ..plan.plan import Job, Plan, head_of_page
from .result import Failure, Result

if TYPE_CHECKING:
    from ...judging.report.index import Entry
    from ...restore.dictionary import Dictionary


class RunFiles:
    def __init__(self, plan: Plan, options: Options) -> None:
        self._plan, self._options = plan, options
        self._opened = ExitStack()
        self._json: BinaryIO | None = None
        self._entries: list[Entry] = []
        self._failures: dict[str, str] = {}
        self._n_done = 0
        self._first: tuple[Path, Dictionary] | None = None

    def add_line(self, record: dict[str, object]) -> None:
        """At once and not atomically, so that the lines of an interrupted run match its files."""
        if path := self._plan.json:
            with blaming(path):
                self._json = self._json or self._open_json(path)
                self._json.write(json.dumps(record, allow_nan=False).encode() + b"\n")
                self._json.flush()

    def _open_json(self, path: Path) -> BinaryIO:
        if path is STDIO:
            return sys.stdout.buffer
        path.parent.mkdir(parents=True, exist_ok=True)
        continued = self._options.skip_existing or is_pipe(path)
        return self._opened.enter_context(path.open("ab" if continued else "wb", buffering=0))

    def close(self) -> None:
        self._opened.close()

    def note_result(self, job: Job, result: Result) -> None:
        self._n_done += 1
        if result.entry:
            self._entries.append(result.entry)
        # Files finish in any order; the atlas is of the first by name.
        if result.dictionary and (self._first is None or job.source < self._first[0]):
            self._first = job.source, result.dictionary

    def note_failure(self, title: str, failure: Failure) -> None:
        self._failures[title] = failure.without_folders or failure.cause

    def write_the_rest(self) -> None:
        if self._plan.index:
            self._write_index(self._plan.index)
        if self._n_done and self._plan.save_dictionary:
            self._write_dictionary(self._plan.save_dictionary)
        if self._n_done and self._plan.atlas:
            self._write_atlas(self._plan.atlas)

    def _dictionary_for(self, path: Path) -> Dictionary:
        if self._first is None:
            raise FileError(f"{path}: not written: with no noise to remove, no dictionary was learned")
        return self._first[1]

    def _write_dictionary(self, path: Path) -> None:
        from ...files.dictionary import encode_dictionary

        save(encode_dictionary(self._dictionary_for(path)), path)

    def _write_atlas(self, path: Path) -> None:
        from ...files.picture import Picture
        from ...files.writing import write
        from ...judging.atlas import draw_atlas

        atlas, format = draw_atlas(self._dictionary_for(path)), format_by_name(path)
        assert format  # the plan has checked it
        with blaming(path):
            write(Picture.from_array(atlas, format), path, format)

    def _write_index(self, path: Path) -> None:
        from ...judging.report.index import Entry, index_page

        entries = {entry.name: entry for entry in self._earlier_entries(path)}
        entries |= {name: Entry(name, failure=cause) for name, cause in self._failures.items()}
        entries |= {entry.name: entry for entry in self._entries}
        in_order = [entries[name] for name in sorted(sorted(entries), key=natural)]
        save(index_page(in_order, Path(self._options.paths[-1]).resolve().name), path)

    def _earlier_entries(self, index: Path) -> Iterator[Entry]:
        """Those of a resumed run's files, then the better ones that pages carry, whatever the inputs are now."""
        from ...judging.report.index import Entry, entry_in

        if not self._options.skip_existing:
            return
        for job in self._plan.all_jobs:
            yield Entry(job.title, relative_link(job.page, index) if job.page and job.page.exists() else None)
        for page in filter(Path.is_file, pages_folder(index).rglob("*.html")):
            if entry := entry_in(head_of_page(page), relative_link(page, index)):
                yield entry
