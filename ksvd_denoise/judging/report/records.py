"""What a report is made from."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from ...image.image import Image, Index, Layer
from ...noise.model import NoiseModel
from ...presets import Settings
from ...restore.dictionary import Dictionary
from ..scores import Comparison, Score


class Compression(NamedTuple):
    """The output's format changes pixels."""

    format: str  # its name
    is_shown: bool  # whether `after` and its scores are the file's; if not, they are the denoiser's
    score_before: Score | None = None  # the denoiser's, beside the file's


class Cropping(NamedTuple):
    """How --crop cut this picture from its file, and how it would cut another part."""

    corner: tuple[int, int] | None = None  # X and Y, if it was given
    counts_upward: bool = False  # whether Y is 0 in the row that is shown at the bottom
    command: str = "ksvd-denoise INPUT"  # quoted for the shell; the page adds the place and the outputs
    extension: str = ".tif"  # of the output


@dataclass(frozen=True, eq=False)
class Run:
    """One denoised picture. Any text may be given: it is escaped."""

    name: str
    before: Image
    after: np.ndarray  # the same shape and units as `before`, in any dtype
    _: KW_ONLY
    part: str | None = None  # which of its file's images or frames it is, if there may be more
    cropping: Cropping = field(default_factory=Cropping)
    orientation: int = 1  # the EXIF tag, so that the page shows the picture the right way up
    icc_profile: bytes | None = None

    noise: NoiseModel | None = None
    noise_maps: Callable[[Index, Layer], list[np.ndarray]] | None = None  # as in `engine.noise_map`
    sigma_was: Literal["measured", "given", "simulated"] = "measured"
    added_sigma: float | None = None  # of simulated noise, whatever sigma the denoiser then used
    full_scale: float | None = None  # if `before` does not tell it

    marks: np.ndarray | None = None  # like `after`: see `image.marks`

    dictionary: Dictionary | None = None
    learned_from: str = "this picture"
    learned_with: Settings | None = None  # None if that was in another run

    comparison: Comparison | None = None
    compression: Compression | None = None
    seconds: float | None = None
    settings: Mapping[str, object] = field(default_factory=dict)  # listed as they are; None is left out
