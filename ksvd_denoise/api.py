"""The denoiser's public functions."""

from typing import Any

import numpy as np

from .checks import OptionError
from .engine.sampling import Sigma, measure
from .engine.threads import denoise_stack
from .image.image import ChannelAxis, Stack
from .noise.model import NoiseModel
from .presets import DEFAULT_PRESET, settings_for
from .progress import Listener, ignore
from .restore.dictionary import Dictionary


def denoise(
    image: Any,
    sigma: Sigma = None,
    *,
    channel_axis: ChannelAxis = "auto",
    preset: str = DEFAULT_PRESET,
    threads: int | None = None,
    strength: float | None = None,
    chroma: float | None = None,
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
    progress: Listener | None = None,
) -> Any:
    """Remove the noise from an image, a stack of images, or a dask array of either.

    Options left as None take the preset's value.

    Parameters
    ----------
    image
        Integers or floats of any scale. NaN, infinity, masked entries and pixels of alpha 0 are left as they are.
    sigma
        The standard deviation of white noise in the image's own units, a model from `estimate_noise`, or None to
        measure the noise. Real noise is rarely white, so give a number only for noise that you added yourself.
    channel_axis
        "auto" takes a last axis of 3 or 4 for RGB or RGBA, and one of 1 for grey. Other leading axes are a stack.
    preset
        "fast", "balanced", "best", or "classic" for the K-SVD of Elad and Aharon (2006) with no refinement.
    threads
        By default, the cores that the process may use. The result does not depend on it.
    strength, chroma
        Scale the noise that is removed, from all planes and from the colour planes.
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
        Atoms to use instead of learning, as from `load_dictionary`.
    valid
        Booleans that broadcast to the image, with or without its channel axis: False where it holds no data.
    progress
        Called with `Progress` records, from any thread.

    Returns
    -------
    A new array of the image's shape and dtype; a lazy one for a dask array.
    """
    settings = settings_for(
        preset,
        strength=strength,
        chroma=chroma,
        patch_size=patch_size,
        atoms=atoms,
        iterations=iterations,
        tolerance=tolerance,
        budget=budget,
        sparsity=sparsity,
        update=update,
        init=init,
        seed=seed,
    )
    if dictionary is not None and not isinstance(dictionary, Dictionary):
        raise OptionError("dictionary", f"must come from load_dictionary, but is a {type(dictionary).__name__}")
    stack = _stack_of(image, channel_axis, separate_channels, valid)
    if stack.image.size == 0:
        return stack.image.copy()
    if _is_lazy(image):
        from .engine.lazy import denoise_lazily, remask

        return remask(denoise_lazily(stack, sigma, settings, dictionary, threads), image)
    outcome = denoise_stack(stack, sigma, settings, dictionary=dictionary, threads=threads, progress=progress or ignore)
    if isinstance(image, np.ma.MaskedArray):
        return np.ma.MaskedArray(outcome.pixels, np.ma.getmaskarray(image).copy(), fill_value=image.fill_value)
    return outcome.pixels


def estimate_noise(
    image: Any, *, channel_axis: ChannelAxis = "auto", separate_channels: bool = False, valid: Any = None
) -> NoiseModel:
    """Measure how an image's noise varies with brightness, scale and colour.

    The arguments are those of `denoise`, which takes the result as its `sigma`. `.sigma` sums it up in one number.
    """
    stack = _stack_of(image, channel_axis, separate_channels, valid)
    if stack.image.size == 0:
        raise ValueError(f"an image of shape {stack.image.shape} has no pixels to measure")
    if _is_lazy(image):
        from .engine.lazy import measure_lazily

        return measure_lazily(stack)
    return measure(stack)


def _is_lazy(image: Any) -> bool:
    return type(image).__module__.startswith("dask.array")


def _stack_of(image: Any, channel_axis: ChannelAxis, separate_channels: bool, valid: Any) -> Stack:
    if _is_lazy(image):
        from .engine.lazy import unmask

        pixels, masked = unmask(image)
    else:
        pixels, masked = np.asarray(image), np.ma.getmask(image)
    if valid is not None:
        valid = valid.astype(bool) if _is_lazy(valid) and _is_lazy(image) else np.asarray(valid, bool)
    stack = Stack(pixels, channel_axis, separate_channels=separate_channels, valid=valid)
    if masked is not np.ma.nomask:
        unmasked = stack.arrange(~masked)
        stack.valid = unmasked if stack.valid is None else unmasked & stack.valid
    return stack
