"""The page of one picture."""

import math
from html import escape

from . import learning
from .facts import facts_of
from .index import Entry, entry_tag
from .markup import data_url, definitions, document, fill, link
from .mended import mended_section
from .noise import noise_chart, noise_maps
from .records import Run
from .selection import Selection
from .viewer import OVERVIEW_QUALITY, SCRIPTS, viewer

LARGEST_PAGE = 10_000_000  # bytes
THUMBNAIL_SIDE = 96


def report_page(run: Run, *, index: str | None = None) -> bytes:
    """A page that needs no other file. `index` is the path of a folder's index, from this page's folder."""
    share = 1.0
    while len(page := _page(Selection(run, share), index)) >= LARGEST_PAGE:  # as with very strong noise
        share *= 0.8 * LARGEST_PAGE / len(page)
    return page


def _page(selection: Selection, index: str | None) -> bytes:
    run, facts = selection.run, facts_of(selection)
    is_compressed = run.compression and run.compression.is_shown
    body = fill(
        "report.html",
        back=link(index, "← All files") if index else "",
        name=escape(run.name),
        facts="".join(
            f"<div><dt>{name}</dt><dd>{escape(fact.text)}<small>{escape(fact.detail)}</small></dd></div>"
            for name, fact in facts.items()
        ),
        viewer=viewer(selection),
        removed_by=" by denoising and by saving" if is_compressed else "",
        sigma_was=run.sigma_was,
        noise=noise_chart(selection),
        maps=noise_maps(selection),
        mended=mended_section(selection),
        terms=fill("terms.html"),
        atoms=learning.atoms(run),
        curves=learning.curves(run),
        settings=definitions({**run.settings, "iterations": learning.iterations(run)}),
    )
    head = entry_tag(Entry(run.name, facts=facts, thumbnail=_thumbnail(selection))) if index else ""
    return document(run.name, body, style="report.css", scripts=SCRIPTS, head=head)


def _thumbnail(selection: Selection) -> str:
    layer = selection.layers.shown[0]
    small = selection.view(selection.opening, layer).overview(math.ceil(max(selection.size) / THUMBNAIL_SIDE))
    return data_url(selection.looks[layer].brightened(small.after), quality=OVERVIEW_QUALITY)
