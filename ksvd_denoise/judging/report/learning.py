"""What a page says about the dictionary: where it is from, its atoms, and how learning went."""

from html import escape

import numpy as np

from ..atlas import draw_sheet
from .charts import N_COLOURS, Line, line_chart
from .markup import data_url
from .records import Run

MOST_PLANES = N_COLOURS
MOST_ATOM_PIXELS = 400_000  # on one page


def atoms(run: Run) -> str:
    dictionary = run.dictionary
    if dictionary is None:
        return "<p>No dictionary was needed.</p>"
    n_planes, n_atoms, length = dictionary.atoms.shape
    names = _plane_names(run, n_planes)
    most = MOST_ATOM_PIXELS // (len(names) * length)
    count = f"{n_atoms} atoms" if n_atoms <= most else f"{most} of {n_atoms} atoms"
    sheets = [data_url(draw_sheet(dictionary, plane, gap=1, most=most)) for plane in range(len(names))]
    figures = "".join(
        f'<figure><img alt="" src="{sheet}"><figcaption>{count} for {name}</figcaption></figure>'
        for sheet, name in zip(sheets, names, strict=True)
    )
    is_untrained = run.learned_with and not run.learned_with.iterations
    origin = "These are the starting atoms." if is_untrained else _origin(run)
    return f'<p class="fact">{origin}</p><div class="row atoms">{figures}</div>'


def curves(run: Run) -> str:
    if run.dictionary is None or not any(run.dictionary.errors[:MOST_PLANES]):
        return f"<p>No learning took place{' in this run' * (run.learned_with is None)}.</p>"
    errors, counts = run.dictionary.errors, run.dictionary.atoms_per_patch
    names = _plane_names(run, len(errors))

    def chart(histories: tuple[tuple[float, ...], ...], label: str) -> str:
        lines = [
            Line(name, np.arange(1, len(history) + 1), np.array(history))
            for name, history in zip(names, histories, strict=False)
            if history
        ]
        return f"<figure>{line_chart(lines, 'iteration', label, counts=True)}</figure>" if lines else ""

    charts = chart(errors, "residual per pixel, in sigmas") + chart(counts, "atoms per patch")
    return f'<p class="fact">{_origin(run)} {_endings(run, names)}</p><div class="row">{charts}</div>'


def iterations(run: Run) -> str | None:
    """For the list of settings: "3 of at most 12", or "3 to 5 of at most 12" where planes differ."""
    if run.learned_with is None:
        return None
    counts = [len(history) for history in run.dictionary.errors] if run.dictionary else []
    return f"{_span(counts or [0])} of at most {run.learned_with.iterations}"


def _origin(run: Run) -> str:
    return f"Learned from {escape(run.learned_from)}."


def _endings(run: Run, names: list[str]) -> str:
    """Why each plane's learning stopped. Only convergence ends it short of the limit."""
    if not (run.dictionary and run.learned_with):
        return "Whether that converged is not recorded."
    limit, tolerance = run.learned_with.iterations, run.learned_with.tolerance
    if not tolerance:
        return f"Learning stopped at its limit of {_counted(limit)}; a tolerance of 0 does not test for convergence."
    counts = {name: len(history) for name, history in zip(names, run.dictionary.errors, strict=False)}
    short = [count for count in counts.values() if count < limit]
    endings = [f"converged after {_span(short)} iterations"] if short else []
    if cut_off := [name for name, count in counts.items() if count == limit]:
        endings.append(f"reached its limit of {_counted(limit)}" + f" for {', '.join(cut_off)}" * bool(short))
    rule = f"It has converged when the fit improves by less than {100 * tolerance:g}%."
    return f"Learning {', but '.join(endings)}. {rule}"


def _span(counts: list[int]) -> str:
    return str(counts[0]) if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"


def _counted(iterations: int) -> str:
    return f"{iterations} iteration{'s' * (iterations != 1)}"


def _plane_names(run: Run, n_planes: int) -> list[str]:
    if n_planes == 1:
        return ["the picture"]
    if n_planes == 3 and run.before.is_colour:
        is_split = run.noise is not None and len(run.noise.layers) == 3
        return ["red", "green", "blue"] if is_split else ["luma", "first chroma", "second chroma"]
    noun = "mosaic site" if run.before.mosaic > 1 else "channel"
    return [f"{noun} {plane + 1}" for plane in range(min(n_planes, MOST_PLANES))]
