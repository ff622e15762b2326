"""The denoiser's public functions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .checks import OptionError
from .engine.fit import Sigma, check_sigma
from .engine.sampling import Sample, samples_of
from .engine.sharing import learn_for, noise_of
from .engine.tasks import Request
from .engine.threads import run_on_threads
from .image.arrays import image_of, in_memory, is_lazy, like_given
from .image.axes import ChannelAxis
from .image.image import Image
from .noise.model import NoiseModel
from .presets import DEFAULT_PRESET, METHOD_OPTIONS, Settings, settings_for
from .progress import Listener, ignore
from .restore.dictionary import Dictionary

_MEANINGS = ("axes", "channel_axis", "separate_channels", "valid", "fill", "repair")


def denoise(
    image: Any,
    sigma: Sigma = None,
    *,
    axes: str | None = None,
    channel_axis: ChannelAxis = "auto",
    preset: str = DEFAULT_PRESET,
    threads: int | None = None,
    strength: float | None = None,
    chroma: float | None = None,
    amount: float | None = None,
    polish: bool = True,
    separate_channels: bool = False,
    patch_size: int | None = None,
    atoms: int | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    budget: float | None = None,
    sparsity: int | None = None,
    update: str | None = None,
    init: str | None = None,
    seed: int | None = None,
    dictionary: Dictionary | None = None,
    valid: Any = None,
    fill: Any = False,
    repair: bool = False,
    progress: Listener | None = None,
) -> Any:
    """Remove the noise from an image, a volume or a video, as a numpy, dask or xarray array.

    Options left as None take the preset's value.

    Parameters
    ----------
    image
        Integers or floats of any scale. NaN, infinity, masked entries and pixels of alpha 0 are left as they are.
    sigma
        The standard deviation of white noise in the image's own units, a model from `estimate_noise`, or None to
        measure the noise. Real noise is rarely white, so give a number only for noise that you added yourself.
    axes
        A letter for each axis, such as "TZYX": Y and X, Z, T, S for the samples of a colour, C for channels that
        never mix, and I for unrelated pictures. By default they come from an xarray's names, or from `channel_axis`.
    channel_axis
        "auto" takes a last axis of 3 or 4 for RGB or RGBA, one of 1 for grey, and one far shorter than the two before
        it for separate channels. Leading axes are a stack, which is denoised across its slices if they belong together.
    preset
        "fast", "balanced", "best", or "classic" for the K-SVD of Elad and Aharon (2006) with no refinement.
    threads
        By default, the cores that the process may use. The result does not depend on it.
    strength, chroma
        Scale the noise that is removed, from all planes and from the colour planes.
    amount
        From 0 to 1: the share of the removed noise that stays removed. Below 1 it leaves an even grain.
    polish
        False leaves out the last stage of "balanced" and "best", a small network that was trained on other pictures.
    separate_channels
        The channels are bands or dyes, not colours, and must never mix.
    patch_size, atoms
        The side of a patch, and the size of the dictionary.
    iterations, tolerance
        K-SVD stops after `iterations`, or once the fit improves by less than the fraction `tolerance`.
    budget, sparsity
        A patch's code is complete at a residual of `budget * sigma * patch_size`, or at `sparsity` atoms.
    update
        "svd" for the leading singular pair, or "power" for one power iteration toward it.
    init, seed
        The starting atoms ("builtin", "dct" or "patches"), and the seed of every random draw.
    dictionary
        Atoms to use instead of learning, from `fit` or `load_dictionary`.
    valid
        Booleans that broadcast to the image, with or without its channel axis: False where it holds no data.
    fill
        True to fill in the pixels that hold no data, or booleans like `valid` that mark the pixels to fill in.
    repair
        Also find hot and dead pixels, cosmic rays, salt and pepper, and bad rows and columns, and fill them in.
    progress
        Called with `Progress` records, from any thread.

    Returns
    -------
    A new array of the image's shape, dtype and kind; a lazy one for a dask array.
    """
    settings = _settings_among(locals())
    meant = image_of(image, axes, channel_axis, separate_channels, valid, fill, repair)
    request = Request(meant, sigma, settings, dictionary)
    if meant.array.size == 0:
        return like_given(meant.array.copy(), image, meant)
    if is_lazy(meant.array):
        from .engine.lazy import run_on_dask

        return like_given(run_on_dask(request, threads), image, meant)
    return like_given(run_on_threads(request, threads, progress or ignore).array, image, meant)


def estimate_noise(
    image: Any,
    *,
    axes: str | None = None,
    channel_axis: ChannelAxis = "auto",
    separate_channels: bool = False,
    valid: Any = None,
    repair: bool = False,
) -> NoiseModel:
    """Measure how an image's noise varies with brightness, scale and colour.

    The arguments are those of `denoise`, which takes the result as its `sigma`. `.sigma` sums it up in one number.
    """
    meant = image_of(image, axes, channel_axis, separate_channels, valid, repair=repair)
    return noise_of(_samples_in_memory(meant), None)


@dataclass(frozen=True, eq=False)
class Denoiser:
    """What `fit` has learned. It can be pickled."""

    noise: NoiseModel
    dictionary: Dictionary
    _options: dict[str, Any] = field(repr=False)

    def denoise(self, image: Any, **options: Any) -> Any:
        """As `denoise` with this noise and dictionary, and with the options of `fit` unless others are given."""
        return denoise(image, **{"sigma": self.noise, "dictionary": self.dictionary, **self._options, **options})


def fit(image: Any, sigma: Sigma = None, **options: Any) -> Denoiser:
    """Measure the noise and learn one dictionary from a sample of an image, to denoise it and others like it.

    The arguments are those of `denoise`. A stack gives one dictionary for all its slices.
    """
    if unknown := options.keys() - denoise.__kwdefaults__.keys():  # type: ignore[union-attr]
        raise TypeError(f"fit() got an unexpected keyword argument {min(unknown)!r}")
    settings, threads = _settings_among(options), options.get("threads")
    meant = image_of(image, **{name: options[name] for name in _MEANINGS if name in options})
    check_sigma(meant, sigma)
    noise = noise_of(_samples_in_memory(meant), sigma, threads)
    progress = options.get("progress") or ignore
    dictionary = options.get("dictionary") or learn_for([Request(meant, noise, settings)], threads, progress)
    assert dictionary
    its_own = ("valid", "progress", "dictionary", *["fill"] * (np.ndim(options.get("fill", False)) > 0))
    kept = {name: value for name, value in options.items() if name not in its_own}
    return Denoiser(noise, dictionary, kept if sigma is None else kept | {"sigma": sigma})


def _settings_among(options: dict[str, Any]) -> Settings:
    if not isinstance(given := options.get("dictionary"), Dictionary | None):
        raise OptionError("dictionary", f"must come from fit or load_dictionary, but is a {type(given).__name__}")
    return settings_for(options.get("preset", DEFAULT_PRESET), **{name: options.get(name) for name in METHOD_OPTIONS})


def _samples_in_memory(image: Image) -> list[Sample]:
    if image.array.size == 0:
        raise ValueError(f"an image of shape {image.array.shape} has no pixels to measure")
    return in_memory(samples_of(image))
