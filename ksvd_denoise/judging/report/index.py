"""A folder's index. Each page carries its own entry, so that a resumed run can list what an earlier one did."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape, unescape

from .facts import Fact
from .markup import definitions, document, fill, link

HEAD_SIZE = 2**16  # so many of a page's first bytes hold its entry, and tell an index from any other file
_COLUMNS = ("Picture", "Noise", "PSNR", "SSIM", "Time")
_ENTRY = re.compile(rb'<meta name="ksvd-denoise-entry" content="([^"]*)">')
_INDEX = re.compile(r' · ksvd-denoise</title>.*<(ul|table) class="entries'.encode(), re.DOTALL)


@dataclass(frozen=True)
class Entry:
    """One file in an index. It is small and can be pickled, unlike the `Run` that it sums up."""

    name: str
    page: str | None = None  # the path of the file's own page, from the index's folder, with slashes
    facts: Mapping[str, Fact] = field(default_factory=dict)  # none if the page of an earlier run did not give them
    thumbnail: str = ""  # a data URL
    failure: str = ""


def entry_tag(entry: Entry) -> str:
    """For the head of the entry's page."""
    content = json.dumps([entry.name, entry.facts, entry.thumbnail])
    return f'<meta name="ksvd-denoise-entry" content="{escape(content)}">'


def entry_in(html: bytes, page: str) -> Entry | None:
    """What `entry_tag` put into the page that lies at the path `page`. None if that is missing or damaged."""
    found = _ENTRY.search(html, 0, HEAD_SIZE)
    try:
        name, listed, thumbnail = json.loads(unescape(found[1].decode()) if found else "")
        facts = {column: Fact(str(text), str(detail), float(order)) for column, (text, detail, order) in listed.items()}
    except ValueError, TypeError, AttributeError:
        return None
    return Entry(str(name), page, facts, str(thumbnail))


def is_index(head: bytes) -> bool:
    return bool(_INDEX.search(head))


def index_page(entries: Sequence[Entry], title: str) -> bytes:
    """A table that links to the files' pages. The entries come in the order of their names; failures go first."""
    columns = [column for column in _COLUMNS if any(column in entry.facts for entry in entries)]
    rows = [
        _row(entry, rank, columns) for rank, entry in sorted(enumerate(entries), key=lambda pair: not pair[1].failure)
    ]
    n_failed = sum(bool(entry.failure) for entry in entries)
    body = fill(
        "index.html",
        name=escape(title),
        facts=definitions({"Files": len(entries), "Denoised": len(entries) - n_failed, "Failed": n_failed or None}),
        headings="".join(f'<th scope="col"><button>{column}</button></th>' for column in ("File", *columns)),
        rows="".join(rows),
        terms=fill("terms.html"),
    )
    return document(title, body, style="index.css", scripts=["sorting.js"])


def _row(entry: Entry, rank: int, columns: list[str]) -> str:
    thumbnail = f'<img src="{escape(entry.thumbnail)}" alt="">' if entry.thumbnail else ""
    label = f'<span class="thumbnail">{thumbnail}</span>{escape(entry.name)}'
    name = (
        f'<th scope="row" data-order="{rank}">{link(entry.page, label) if entry.page else f"<div>{label}</div>"}</th>'
    )
    if entry.facts:
        return f"<tr>{name}{''.join(_cell(entry.facts.get(column)) for column in columns)}</tr>"
    note = f"<b>Failed:</b> {escape(entry.failure)}" if entry.failure else "Done in an earlier run"
    return f'<tr class="{"failed" * bool(entry.failure)}">{name}<td colspan="{len(columns) or 1}">{note}</td></tr>'


def _cell(fact: Fact | None) -> str:
    if fact is None:
        return "<td></td>"
    return f'<td data-order="{json.dumps(fact.order)}">{escape(fact.text)}<small>{escape(fact.detail)}</small></td>'
