"""What a report is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...image.image import Image
from ...noise.model import NoiseModel
from ...restore.dictionary import Dictionary
from ..scores import Comparison


@dataclass(frozen=True, eq=False)
class Run:
    """One denoised picture."""

    name: str  # any text; it is escaped
    before: Image
    after: np.ndarray  # the same shape and units as `before`, in any dtype
    noise: NoiseModel | None = None
    dictionary: Dictionary | None = None
    comparison: Comparison | None = None
    seconds: float | None = None
    settings: Mapping[str, object] = field(default_factory=dict)  # listed as they are; None is left out
    orientation: int = 1  # the EXIF tag, so that the page shows the picture the right way up
    icc_profile: bytes | None = None


@dataclass(frozen=True)
class Entry:
    """One file in a folder's index. It is small and can be pickled, unlike the `Run` that it sums up."""

    name: str
    page: str | None = None  # the path of the file's own page, from the index's folder, with slashes
    note: str = ""  # why there is no page: the file failed, or was skipped
    facts: Mapping[str, str] = field(default_factory=dict)
    thumbnail: str = ""  # a data URL
