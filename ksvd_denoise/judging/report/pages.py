"""The report: one HTML page for a picture, and an index for a folder."""

import math
from collections.abc import Sequence
from html import escape

import numpy as np

from ...image.image import Image
from ..atlas import draw_sheet
from ..residual import MID_GREY, visible_residual
from ..scores import figure
from .charts import Line, line_chart
from .markup import asset, data_url, definitions, document, fill, link
from .records import Entry, Run
from .views import Piece, View, choose_views

THUMBNAIL_SIDE = 96
MOST_PLANES = 6
MOST_ATOM_PIXELS = 400_000  # on one page
RESIDUAL_STEP = 8  # a quarter of the residual's RMS: the eye misses nothing, and its PNG halves


def report_page(run: Run, *, index: str | None = None) -> bytes:
    """A page that needs no other file. `index` is the path of a folder's index, from this page's folder."""
    views = choose_views(run)
    body = fill(
        "report.html",
        back=link(index, "← All files") if index else "",
        name=escape(run.name),
        facts=definitions(_facts(run, views[0])),
        choices="".join(f"<option>{view.label}</option>" for view in views),
        views="".join(_view(view, len(views), run.icc_profile) for view in views),
        atoms=_atoms(run),
        learning=_learning_chart(run),
        noise=_noise_chart(run, views),
        settings=definitions(run.settings),
    )
    return document(run.name, body, asset("viewer.js"))


def summarise(run: Run, page: str) -> Entry:
    """The run's line in an index. `page` is the path of its own page, from the index's folder."""
    view = choose_views(run)[0]
    small = view.overview(math.ceil(max(view.region) / THUMBNAIL_SIDE))
    thumbnail = data_url(view.stretch.apply(small.after), lossless=False)
    return Entry(run.name, page, facts=_facts(run, view), thumbnail=thumbnail)


def index_page(entries: Sequence[Entry], title: str) -> bytes:
    """A page that lists a folder's files and links to their pages."""
    rows = [
        fill(
            "entry.html",
            thumbnail=f'<img src="{escape(entry.thumbnail)}" alt="">' if entry.thumbnail else "",
            name=link(entry.page, escape(entry.name)) if entry.page else escape(entry.name),
            note=escape(entry.note),
            facts=definitions(entry.facts),
        )
        for entry in entries
    ]
    counts = {"Files": len(entries), "With a page": sum(entry.page is not None for entry in entries)}
    return document(title, fill("index.html", name=escape(title), facts=definitions(counts), rows="".join(rows)))


def _facts(run: Run, view: View) -> dict[str, str]:
    *leading, _, _, channels = run.before.samples.shape
    kind = "colour" if run.before.is_colour else "grey" if channels == 1 else f"{channels} channels"
    slices = f", {math.prod(leading)} slices" if math.prod(leading) > 1 else ""
    facts = {"Picture": f"{view.region.width} \N{MULTIPLICATION SIGN} {view.region.height}, {kind}{slices}"}
    if run.noise is not None:
        facts["Noise"] = f"sigma {run.noise.sigma:.4g}, {run.noise.describe()}"
    if run.comparison is not None:
        before, after, _ = run.comparison
        facts["PSNR"] = f"{figure(before.psnr, 2)} → {figure(after.psnr, 2)} dB"
        facts["SSIM"] = f"{figure(before.ssim, 3)} → {figure(after.ssim, 3)}"
    if run.seconds is not None:
        facts["Time"] = f"{run.seconds:.2f} s"
    return facts


def _view(view: View, n_views: int, icc_profile: bytes | None) -> str:
    pieces = view.pieces(n_views)
    images = "".join(_piece(piece, view, icc_profile) for piece in pieces)
    notes = [view.stretch.describe()]
    if pieces[0].reduction > 1:
        notes.append(
            f"The overview is reduced {pieces[0].reduction} times, which hides noise. "
            "The outlined windows hold every pixel, without loss."
        )
    size = f'data-width="{view.region.width}" data-height="{view.region.height}"'
    return f'<div class="view" {size} data-note="{" ".join(notes)}">{images}</div>'


def _piece(piece: Piece, view: View, icc_profile: bytes | None) -> str:
    lossless = piece.reduction == 1
    residual, gain = visible_residual(Image(piece.before, "YXC"), piece.after)
    steps = np.rint((residual.astype(np.float32) - MID_GREY) / RESIDUAL_STEP)
    sides = {
        "before": data_url(view.stretch.apply(piece.before), lossless=lossless, icc_profile=icc_profile),
        "after": data_url(view.stretch.apply(piece.after), lossless=lossless, icc_profile=icc_profile),
        "residual": data_url((MID_GREY + RESIDUAL_STEP * steps).clip(0, 255).astype(np.uint8), lossless=lossless),
    }
    images = "".join(f'<img class="{name}" alt="" src="{url}">' for name, url in sides.items())
    top, left, height, width, *_ = piece.region
    return f'<div data-box="{left},{top},{width},{height}" data-reach="{MID_GREY / gain:.3g}">{images}</div>'


def _plane_names(run: Run, n_planes: int) -> list[str]:
    if n_planes == 1:
        return ["the picture"]
    if n_planes == 3 and run.before.is_colour:
        return ["luma", "first chroma", "second chroma"]
    return [f"channel {plane + 1}" for plane in range(min(n_planes, MOST_PLANES))]


def _atoms(run: Run) -> str:
    dictionary = run.dictionary
    if dictionary is None:
        return "<p>No dictionary was needed.</p>"
    n_planes, n_atoms, length = dictionary.atoms.shape
    names = _plane_names(run, n_planes)
    most = MOST_ATOM_PIXELS // (len(names) * length)
    count = f"{n_atoms} atoms" if n_atoms <= most else f"{most} of {n_atoms} atoms"
    sheets = [data_url(draw_sheet(dictionary, plane, gap=1, most=most)) for plane in range(len(names))]
    return "".join(
        f'<figure><img alt="" src="{sheet}"><figcaption>{count} for {name}</figcaption></figure>'
        for sheet, name in zip(sheets, names, strict=True)
    )


def _learning_chart(run: Run) -> str:
    if run.dictionary is None or not any(run.dictionary.errors[:MOST_PLANES]):
        return "<p>No learning took place.</p>"
    errors, counts = run.dictionary.errors, run.dictionary.atoms_per_patch
    names = _plane_names(run, len(errors))

    def chart(histories: tuple[tuple[float, ...], ...], label: str) -> str:
        lines = [
            Line(name, np.arange(1, len(history) + 1), np.array(history))
            for name, history in zip(names, histories, strict=False)
            if history
        ]
        return f"<figure>{line_chart(lines, 'iteration', label, counts=True)}</figure>" if lines else ""

    return chart(errors, "residual per pixel, in sigmas") + chart(counts, "atoms per patch")


def _noise_chart(run: Run, views: list[View]) -> str:
    samples = {view.layer: view.sample[1] for view in views if view.sample[1].size}
    if run.noise is None or not samples:
        return "<p>No noise was measured.</p>"
    lines = []
    for layer, sample in samples.items():
        darkest, brightest = np.percentile(sample.astype(np.float64), [0.1, 99.9])
        brightness = np.linspace(darkest, brightest, 64)
        lines.append(Line(f"channel {layer + 1}", brightness, run.noise.layers[layer].sigma_at(brightness)))
    return f"<figure>{line_chart(lines, 'brightness', 'sigma', from_zero=True)}</figure>"
