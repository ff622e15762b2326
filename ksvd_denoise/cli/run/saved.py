"""Judging the pixels that a lossy format keeps, and not those that it was given."""

from dataclasses import replace
from io import BytesIO

import numpy as np

from ...files.picture import Picture
from ...files.reading import read
from ...files.writing import write
from ...judging.report.records import Compression
from ...judging.scores import score
from ..options import Options
from .judge import in_units_of
from .records import Denoised
from .turning import stored_like


def as_saved(denoised: Denoised, output: Picture, options: Options) -> Denoised:
    """With the samples and the scores of the file that `output` will become."""
    loaded, encoded = denoised.loaded, BytesIO()
    write(output, encoded, loaded.format, options.quality)
    saved = _samples_like(loaded.picture.parts[0], read(encoded.getvalue(), options.max_pixels))
    if saved is None:
        return replace(denoised, compression=Compression(loaded.format.name, is_shown=False))
    if np.array_equal(saved, output.samples):
        return denoised
    result, earlier = denoised.result, denoised.result.comparison
    if earlier and loaded.clean:
        scored = in_units_of(loaded.clean, loaded.requests[0].image.array, saved)
        after = score(loaded.clean, scored, earlier.peak, options.threads)
        result = replace(result, comparison=earlier._replace(after=after))
    compression = Compression(loaded.format.name, is_shown=True, score_before=earlier and earlier.after)
    return replace(denoised, result=result, saved=saved, compression=compression)


def _samples_like(model: Picture, saved: Picture) -> np.ndarray | None:
    """In the model's order and units. None if saving has changed what they mean."""
    is_same_kind = model.colour in ("grey", saved.colour) and model.white_is_zero == saved.white_is_zero
    is_flattened = model.alpha and not saved.alpha and model.pixels[..., model.n_channels].min() < model.white
    if model.pixels.dtype not in (np.uint8, np.uint16) or model.premultiplied or is_flattened or not is_same_kind:
        return None
    samples = stored_like(model, saved).samples
    if model.n_channels == 1 and saved.n_channels == 3:  # the format has no grey
        samples = samples[..., 1]
    if samples.shape != model.samples.shape:  # it has merged frames that were alike
        return None
    return samples if saved.white == model.white else samples * np.float32(model.white / saved.white)
