"""What a page shows of the noise that the run assumed."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ...image.image import Layer
from ...image.orientation import upright
from ...noise.model import LayerNoise
from .charts import N_COLOURS, Line, line_chart
from .markup import data_url
from .records import Run
from .selection import Selection

MOST_NOISES = N_COLOURS
MAP_SIDE = 256  # at most
# From no noise to the most. They grow steadily lighter, so that the order does not depend on seeing colour.
_RAMP = np.array([[16, 12, 48], [88, 36, 140], [200, 64, 112], [248, 148, 52], [255, 246, 180]])
_NO_DATA = 128


def noise_chart(selection: Selection) -> str:
    """Sigma against brightness."""
    lines = []
    for shown, layer in islice(_layers(selection), MOST_NOISES):
        _, sample = selection.sample(shown)
        if sample.size:
            darkest, brightest = np.percentile(sample.astype(np.float64), [0.1, 99.9])
            brightness = np.linspace(darkest, brightest, 64)
            noises = _noises_of(selection.run, layer)
            lines += [Line(name, brightness, noise.sigma_at(brightness)) for name, noise in noises.items()]
    if not lines:
        return "<p>No noise was measured.</p>"
    return f"<figure>{line_chart(lines, 'brightness', 'sigma')}</figure>"


def noise_maps(selection: Selection) -> str:
    """Sigma from place to place, in the opening slice."""
    run, figures = selection.run, []
    if run.noise_maps and run.noise and run.noise.sigma:
        for _, layer in islice(_layers(selection), MOST_NOISES):
            noises, maps = _noises_of(run, layer), run.noise_maps(selection.opening, layer)
            brightness = _brightness(selection, layer)
            # Each noise has its share of the channels: all of them, or one.
            for (name, noise), levels, own in zip(
                noises.items(), maps, np.split(brightness, len(maps), -1), strict=True
            ):
                place = ", ".join(filter(None, [name, selection.label(selection.opening)]))
                figures.append(_figure(upright(_sigmas(noise, levels, own), run.orientation), place))
    return f'<div class="row">{"".join(figures)}</div>' if figures else "<p>No noise was measured.</p>"


def _layers(selection: Selection) -> Iterator[tuple[int, Layer]]:
    """Each of the viewer's layers with the engine's, of which a mosaic has one for each site."""
    for layer in selection.run.before.layers if selection.run.noise else []:
        if layer.channels.start in selection.layers.shown:
            yield layer.channels.start, layer


def _noises_of(run: Run, layer: Layer) -> dict[str, LayerNoise]:
    assert run.noise
    noises = run.noise.for_planes(layer.planes)
    if len(run.before.layers) > 1:
        return {f"{'mosaic site' if run.before.mosaic > 1 else 'channel'} {layer.number + 1}": noises[0]}
    return dict(zip(["red", "green", "blue"] if len(noises) > 1 else ["the picture"], noises, strict=True))


def _brightness(selection: Selection, layer: Layer) -> np.ndarray:
    """The denoised layer on a grid of the map's size, as it is stored. NaN marks no data."""
    cutout = selection.run.before.like(selection.run.after).cutout(selection.opening, layer)
    step = math.ceil(max(cutout.pixels.shape[1:3]) / MAP_SIDE)
    pixels = cutout.pixels[0, ::step, ::step].astype(np.float64)
    usable = np.isfinite(pixels) & (True if cutout.valid is None else cutout.valid[0, ::step, ::step, None])
    return np.where(usable, pixels, np.nan)


def _sigmas(noise: LayerNoise, levels: np.ndarray, brightness: np.ndarray) -> np.ndarray:
    """(rows, columns, 1): the typical sigma at each place's brightness, times its level's ratio to the typical one."""
    ratio = np.hypot.reduce(levels) / (np.hypot.reduce([plane[0] for plane in noise.levels]) or 1)
    places = (np.arange(ours) * theirs // ours for ours, theirs in zip(brightness.shape[:2], ratio.shape, strict=True))
    sigmas = np.where(np.isnan(brightness), np.nan, noise.sigma_at(brightness)).mean(axis=-1)
    return (sigmas * ratio[np.ix_(*places)])[..., None]


def _figure(sigmas: np.ndarray, place: str) -> str:
    known = sigmas[np.isfinite(sigmas)]
    if not known.size:
        return f'<p class="fact">In {place}, there is no data.</p>'
    if known.min() >= 0.999 * known.max():
        return f'<p class="fact">In {place}, sigma is {known.max():.4g} all over.</p>'
    top = float(np.percentile(known, 99.5)) or float(known.max())  # a few bright stars would darken all else
    along = sigmas[..., 0] / top * (len(_RAMP) - 1)
    colours = np.stack([np.interp(along, range(len(_RAMP)), channel) for channel in _RAMP.T], axis=-1)
    url = data_url(np.rint(np.nan_to_num(colours, nan=_NO_DATA)).astype(np.uint8))
    gradient = ", ".join("rgb({} {} {})".format(*colour) for colour in _RAMP)
    scale = f'<span style="background: linear-gradient(to right, {gradient})"></span>'
    return (
        f'<figure><img alt="The noise map" src="{url}"><figcaption>Sigma in {place}'
        f'<div class="scale">0 {scale} {top:.3g} or more</div></figcaption></figure>'
    )
