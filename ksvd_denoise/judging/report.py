"""The report: one HTML page for a picture, and an index for a folder."""

from collections.abc import Sequence

from .records import Entry, Run


def report_page(run: Run, *, index: str | None = None) -> bytes:
    """A page that needs no other file. `index` is the path of a folder's index, from this page's folder."""
    raise NotImplementedError


def summarise(run: Run, page: str) -> Entry:
    """The run's line in an index. `page` is the path of its own page, from the index's folder."""
    raise NotImplementedError


def index_page(entries: Sequence[Entry], title: str) -> bytes:
    """A page that lists a folder's files and links to their pages."""
    raise NotImplementedError
