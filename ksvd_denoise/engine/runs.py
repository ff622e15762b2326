"""Fit a run of slices: find out which way suits it, and fit for that."""

from typing import Any, NamedTuple

import numpy as np

from ..compute.workers import Workers
from ..noise.estimate.lasting import changes_abruptly, lasting_of, noise_between, repeats_slices
from ..noise.model import LayerNoise
from ..noise.treatment import treatments_for
from ..presets import Settings, Way
from ..progress import Advance, Listener, ignore, part
from ..restore.choosing import Lasting, choose_way
from ..restore.dictionary import Dictionary
from ..restore.learning import starting_dictionary
from .fit import Fitted, fit_layer, learn_from, method_for
from .mending import without_outliers
from .sampling import Sample
from .tiles import Tile


class RunSample(NamedTuple):
    wide: Sample  # of the run's own slices, each as if it were alone
    narrow: Sample  # through all slices that are read,
    own: slice  # of which these are the run's


class Apart(NamedTuple):
    """A run whose slices are best denoised one by one."""

    slices: list[Fitted]
    way: Way = "apart"

    @property
    def dictionary(self) -> Dictionary:
        return self.slices[0].dictionary

    @property
    def sigma(self) -> float:
        return float(np.median([each.sigma for each in self.slices]))

    def restore(self, tile: Tile, workers: Workers, advance: Advance = ignore, dtype: Any = None) -> np.ndarray:
        def restore_slice(at: int) -> np.ndarray:
            one = tile.slice_at(tile.core.front + at)
            return self.slices[at].restore(one, workers, part(advance, 1 / len(self.slices)), dtype)

        return np.concatenate(workers.map(restore_slice, range(len(self.slices))))


def fit_run(
    noises: tuple[LayerNoise, ...],
    sample: RunSample,
    settings: Settings,
    dictionary: Dictionary | None,
    workers: Workers,
    progress: Listener = ignore,
) -> Fitted | Apart:
    def fit_slice(at: int) -> Fitted:
        alone = [cutout.at(slice(at, at + 1)) for cutout in sample.wide]
        return fit_layer(noises, alone, settings, dictionary, workers, ignore if at else progress)

    across = fit_across(noises, sample, settings, dictionary, workers, progress)
    return across or Apart(workers.map(fit_slice, range(len(sample.wide[0].pixels)), at_once=4))


def fit_across(
    noises: tuple[LayerNoise, ...],
    sample: RunSample,
    settings: Settings,
    dictionary: Dictionary | None,
    workers: Workers,
    progress: Listener,
) -> Fitted | None:
    """None if the slices are best left apart."""
    if repeats_slices(sample.narrow):  # copies tell nothing about each other's noise
        return None
    narrow = without_outliers(sample.narrow)
    if len(noises) == 1 and noises[0].is_measured and not noises[0].sigma:
        noises = noise_between(narrow) or noises
    treated = treatments_for(noises, narrow, settings)
    noisiest = max(treated, key=lambda each: each[0].levels[0, 0] * each[0].whitening.scale.unit)
    treatment, whitened = noisiest
    # A group has one level of noise, so a quiet slice would be smoothed as much as the noisy ones beside it.
    if not treatment.levels.any() or (treatment.is_measured and changes_abruptly(whitened)):
        return None
    cubic = _cubic(settings, sample)
    lasting = lasting_of(whitened, min(settings.strength, 1), treatment.is_measured)
    lasting = lasting._replace(fixed=0.0) if treatment.maps else lasting  # a sensor's pattern is white; texture is not
    if lasting.still and not any(noise.sigma for noise in noises):  # the whole showed none: this is a run's texture
        lasting = Lasting(still=1.0)
    flat = starting_dictionary(settings)
    trial = method_for(noisiest, settings, dictionary or starting_dictionary(cubic))
    way = choose_way(whitened, sample.own, trial, dictionary or flat, lasting, workers)
    if way == "apart":
        return None
    dictionary = dictionary or learn_from(treated, cubic, workers, progress)
    methods = (method_for(each, settings, dictionary)._replace(way=way) for each in treated)
    return Fitted(
        [(each[0], lasting.passes(method, flat)) for each, method in zip(treated, methods, strict=True)], dictionary
    )


def learn_across(
    noises: tuple[LayerNoise, ...],
    sample: RunSample,
    settings: Settings,
    dictionary: Dictionary | None,
    workers: Workers,
    progress: Listener,
) -> Dictionary:
    if dictionary:
        return dictionary
    treated = treatments_for(noises, without_outliers(sample.narrow), settings)
    return learn_from(treated, _cubic(settings, sample), workers, progress)


def _cubic(settings: Settings, sample: RunSample) -> Settings:
    assert settings.cubic
    return settings.for_depth(min(settings.cubic.patch_depth, len(sample.narrow[0].pixels)))
