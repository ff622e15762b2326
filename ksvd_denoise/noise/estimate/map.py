"""The map: a noise level for each plane, scale and cell, read by the network in the context of a sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...compute.quantiles import median, quantile
from ...image.cutout import Cutout
from ..whiten.step import Source
from . import network, spectra
from .cells import N_SCALES, Cells, blockiness, describe, least_detail, white_floor
from .network import Scene, trained_network

_CONTEXT_CELLS = 96
# Noise is certain only where it makes up most of a cell's least detail. From the first share of a pair to the second,
# a level goes from counting for nothing to counting whole. A picture is judged by its flattest cells, or a cell alone.
_REAL_IN_GREY, _REAL_IN_COLOUR, _REAL_IN_A_CELL = (0.55, 0.95), (0.55, 0.82), (0.75, 1.05)
_IF_FAINT = {1: ((0.6, 1.1), (0.75, 1)), 3: ((0.38, 0.8), (0, 1))}  # by planes: shares, and what they count for
_SURELY_WHITE = (1.0, 3.0)  # log odds; such noise shows at the highest frequencies even where it is a small share
_FAINT = 0.015  # of the contrast
_FEW_CELLS = (0.3, 4)  # a thumbnail has too few to be sure
# Noise that grows toward coarse scales is best removed with more than its level at the finest scale, and less at the
# coarsest: the level times its rise to these powers.
_RISE_POWERS = np.array([0.65, 0.0, -0.25])
_BLOCKS_POWER = 0.85  # is added for a JPEG, whose blocks hide noise from the finer scales and are to be removed as well
_CHROMA_MARGINS = np.array([1, 1.3, 1.3])  # coarse colour holds little detail, and its blotches show
_DARK_TAIL = ((0.25, 0.5), (1, 1.35))  # skews and margins: the logarithm of speckle, as in OCT, has dark outliers
_MOSTLY_NOISE = 0.7
_WOBBLE = 1.2  # so much of a cell's difference from the typical level is taken for an error of reading
# It tells against white noise if a quarter of the cells, or the typical one at half size, are so far above its level,
_MOST_ABOVE_WHITE, _UNEVEN_ODDS = (1.5, 1.1), 3.0
_NEAR_THE_FLOOR, _FLOOR_ODDS = 0.6, 4.0  # and for it if the spectrum levels out at that level


class Context(NamedTuple):
    """What a sample of a slice tells the network about any cell of it."""

    scene: Scene
    cells: tuple[np.ndarray, np.ndarray, np.ndarray]  # as `Network.answer` takes them
    margins: np.ndarray | float = 1.0  # (planes, scales): from the noise that is there to the level that removes it
    belief: float = 0.0  # from 0 to 1, that the picture has noise
    typical: np.ndarray | float = 0.0  # (planes, scales) levels

    @classmethod
    def of(cls, listed: Cells, jpeg: float, has_curve: bool) -> Context:
        scene = Scene.of(listed, jpeg, has_curve)
        picks = listed.brightness.argsort(kind="stable")
        picks = picks[np.linspace(0, len(picks) - 1, min(len(picks), _CONTEXT_CELLS)).round().astype(int)]
        inputs = scene.inputs(Cells(*(field[picks] for field in listed)))
        return cls(scene, (trained_network().embed(inputs), inputs[:, -1], np.log(listed.weights[picks])))

    def answers(self, cells: Cells) -> np.ndarray:
        inputs = self.scene.inputs(cells)
        return trained_network().answer(trained_network().embed(inputs), inputs[..., -1], cells.weights, self.cells)


class Reading(NamedTuple):
    """What a sample shows, in the units of its planes."""

    context: Context
    maps: list[np.ndarray]  # for each of its slices, as `map_of` gives them
    levels: np.ndarray  # (planes, scales) their means
    deviation: float  # of a sample
    white_level: float  # if the noise is white and even,
    white_odds: float  # and the log odds of that


def read_sample(slices: Sequence[Cutout], sources: Sequence[Source], has_curve: bool) -> Reading | None:
    """From slices and their evened planes. None if they hold nothing that could be noise."""
    grids = [describe(planes, each.pixels, missing) for each, (planes, missing) in zip(slices, sources, strict=True)]
    cells, n_planes = Cells(*map(np.concatenate, zip(*map(Cells.listed, grids), strict=True))), len(sources[0].noisy)
    if not len(cells.weights):
        return None
    context = Context.of(cells, blockiness(sources), has_curve)
    by_grid = list(zip(map(context.answers, grids), grids, strict=True))
    answers = np.concatenate([each[grid.weights > 0] for each, grid in by_grid])

    says = cells.weights * np.exp(answers[:, network.WHITE_SAY] - answers[:, network.WHITE_SAY].max())
    white_level = np.exp(np.average(answers[:, network.WHITE_LEVEL] + cells.amplitudes[:, 0, 0], weights=says))
    white_odds = float(np.average(answers[:, network.IS_WHITE], weights=cells.weights))
    if (floor := white_floor(cells)) and white_level > _NEAR_THE_FLOOR * floor:
        white_odds = max(white_odds, min(white_odds + _FLOOR_ODDS, _SURELY_WHITE[1]))
    belief = max(
        _belief(answers, cells, n_planes, context.scene.contrast), float(np.interp(white_odds, _SURELY_WHITE, (0, 1)))
    )
    levels = _levels(answers, cells, n_planes, belief)
    clarity = cells.weights * np.minimum(levels[:, 0, 1] / np.exp(cells.amplitudes[:, 0, 1]), 1) ** 2 + 1e-9
    typical = np.average(levels, axis=0, weights=clarity)  # read where noise makes up most of the detail
    context = context._replace(margins=_margins(typical, context.scene.blockiness), belief=belief, typical=typical)
    skew = np.average(cells.traits[:, spectra.SKEW], weights=clarity**2)
    is_mostly_noise = quantile(_share(answers[:, 0]), 0.6) > _MOSTLY_NOISE and not has_curve
    tail = float(np.interp(-skew * is_mostly_noise, *_DARK_TAIL))
    context = context._replace(margins=context.margins * tail)
    deviations = (
        _share(answers[:, network.DEVIATIONS]) * _credit(answers, cells, belief) * np.exp(cells.amplitudes[..., 0])
    )[:, :n_planes]
    noisier = quantile(levels[cells.weights >= cells.weights.max() / 2, 0, 0], 0.75)
    is_even = noisier < _MOST_ABOVE_WHITE[0] * white_level and typical[0, 1] < _MOST_ABOVE_WHITE[1] * white_level
    if white_level < _FAINT * context.scene.contrast:  # in part, it may be the scene's own grain
        white_level *= quantile(_share(answers[:, 0]), 0.95).clip(0.8, 1)
    return Reading(
        context,
        [_finished(_levels(each, grid, n_planes, belief), grid, context) for each, grid in by_grid],
        np.average(levels, axis=0, weights=cells.weights) * context.margins,
        _typical_deviation(np.hypot.reduce(deviations, axis=1) / n_planes**0.5) * bool(levels.any()),
        float(max(white_level, typical[0, 0] * (tail > 1)) * tail),
        white_odds - _UNEVEN_ODDS * (not is_even),
    )


def _typical_deviation(deviations: np.ndarray) -> float:
    """The median over the cells that have noise, which those with a hot pixel do not move."""
    noisy = deviations[deviations > quantile(deviations, 0.9) / 8]
    return float(median(noisy)) if len(noisy) else 0.0


def _belief(answers: np.ndarray, cells: Cells, n_planes: int, contrast: float) -> float:
    shares = _share(answers[:, 0])
    flattest = quantile(shares / least_detail(cells)[:, 0], 0.95)
    flattest -= np.interp(cells.weights.sum(), _FEW_CELLS, (0.25, 0))
    belief = np.interp(flattest, _REAL_IN_GREY if n_planes == 1 else _REAL_IN_COLOUR, (0, 1))
    # Faint noise may be the scene's own grain. It must fill a cell, and not only the cell's flattest parts.
    if_faint = np.interp(quantile(shares, 0.95), *_IF_FAINT[n_planes])
    level = median(shares * np.exp(cells.amplitudes[:, 0, 0])) / contrast
    return float(min(belief, np.interp(level, (_FAINT, 2 * _FAINT), (if_faint, 1))))


def _margins(typical: np.ndarray, jpeg: float) -> np.ndarray:
    """(planes, scales): from the noise that is there to the level that removes it best, in each scale's pixels."""
    fine, coarser = typical[:, :2].T
    rise = np.divide(coarser, fine, out=np.ones_like(fine), where=fine > 0).clip(1, 2.2)
    margins = rise[:, None] ** (_RISE_POWERS + _BLOCKS_POWER * jpeg) / 2 ** np.arange(N_SCALES)
    margins[1:] *= _CHROMA_MARGINS
    return margins


def map_of(cutout: Cutout, source: Source, context: Context | None) -> np.ndarray:
    """The levels to remove from a slice, as (planes, scales, rows, columns). Without a context, it is its own."""
    if context is None:
        reading = read_sample([cutout], [source], has_curve=False)
        return reading.maps[0] if reading else np.zeros((len(source.noisy), N_SCALES, 1, 1), np.float32)
    cells = describe(source.noisy, cutout.pixels, source.missing)
    return _finished(_levels(context.answers(cells), cells, len(source.noisy), context.belief), cells, context)


def _share(answers: np.ndarray) -> np.ndarray:
    return np.maximum(np.exp(np.minimum(answers, 1.5)) - network.LEAST_SHARE, 0)


def _credit(answers: np.ndarray, cells: Cells, belief: float) -> np.ndarray:
    """For each cell and plane, how much of its reading counts."""
    shares = _share(answers[..., network.LEVELS][..., ::N_SCALES]) / least_detail(cells)
    return np.interp(shares, _REAL_IN_A_CELL, (belief, 1)).astype(np.float32)


def _levels(answers: np.ndarray, cells: Cells, n_planes: int, belief: float) -> np.ndarray:
    by_plane = answers[..., network.LEVELS].reshape(cells.amplitudes.shape)[..., :n_planes, :]
    scale = _credit(answers, cells, belief)[..., None] * np.exp(cells.amplitudes[..., :1])
    finest = _share(by_plane[..., :1]) * scale[..., :n_planes, :]
    return np.concatenate([finest, finest * np.exp(by_plane[..., 1:].clip(-1, 3))], axis=-1)


def _finished(levels: np.ndarray, cells: Cells, context: Context) -> np.ndarray:
    """A cell with little data leans on its neighbours, so that the level holds up to the edge of a gap."""
    levels = np.clip(context.typical, levels / _WOBBLE, levels * _WOBBLE)
    levels, own = levels.transpose(2, 3, 0, 1), np.minimum(4 * cells.weights, 1)
    sums, weights = (np.pad(each, [(0, 0)] * (each.ndim - 2) + [(1, 1)] * 2) for each in (levels * own, own))
    for _ in range(2):
        sums, weights = (
            (each[..., 2:] + each[..., 1:-1] + each[..., :-2]).swapaxes(-2, -1) for each in (sums, weights)
        )
    levels = levels * own + (1 - own) * sums / np.maximum(weights, 1e-6)
    return (levels * np.expand_dims(context.margins, (-2, -1))).astype(np.float32)
