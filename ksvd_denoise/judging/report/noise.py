"""What a page shows of the noise that the run assumed."""

import numpy as np

from .charts import N_COLOURS, Line, line_chart
from .records import Run
from .selection import Selection


def noise_chart(selection: Selection) -> str:
    """Sigma against brightness."""
    run, lines = selection.run, []
    for layer in selection.layers.shown:
        _, sample = selection.sample(layer)
        if run.noise and sample.size:
            darkest, brightest = np.percentile(sample.astype(np.float64), [0.1, 99.9])
            brightness = np.linspace(darkest, brightest, 64)
            names = _noises_of(run, layer)
            lines += [Line(name, brightness, run.noise.layers[at].sigma_at(brightness)) for at, name in names.items()]
    if not lines:
        return "<p>No noise was measured.</p>"
    return f"<figure>{line_chart(lines[:N_COLOURS], 'brightness', 'sigma')}</figure>"


def _noises_of(run: Run, layer: int) -> dict[int, str]:
    """The numbers and names of the noise model's layers that make up one of the viewer's."""
    assert run.noise
    if run.before.is_colour:
        return dict(enumerate(["red", "green", "blue"])) if len(run.noise.layers) == 3 else {0: "the picture"}
    numbers = [each.number for each in run.before.layers if each.channels.start == layer]
    return {number: f"{'mosaic site' if run.before.mosaic > 1 else 'channel'} {number + 1}" for number in numbers}
