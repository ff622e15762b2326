"""What passes from one step of a picture to the next. Nearly every file has just one image."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...engine.tasks import Request
from ...engine.threads import Outcome
from ...files.formats import Format
from ...files.picture import Picture
from ...image.image import Image
from ...progress import Listener
from ...restore.dictionary import Dictionary
from ..options import Options
from ..output.result import Result

if TYPE_CHECKING:
    from ...judging.report.records import Compression

Follow = Callable[[str], AbstractContextManager[Listener]]
"""Gives the listener for the picture of this name, while it is being denoised."""


@dataclass(frozen=True)
class Common:
    """What the files of a run have in common."""

    options: Options
    dictionary: Dictionary | None
    n_files: int


@dataclass(frozen=True, eq=False)
class Loaded:
    picture: Picture
    requests: list[Request]  # one for each image
    format: Format  # to be written
    clean: Image | None  # the truth about the first image

    @property
    def originals(self) -> list[Image]:
        """The requests' images, but with data in the pixels that --mask marks: what the outputs are compared with."""
        pairs = zip(self.requests, self.picture.parts, strict=True)
        return [replace(request.image, valid=part.image.valid, holes=None) for request, part in pairs]


@dataclass(frozen=True, eq=False)
class Denoised:
    loaded: Loaded
    outcomes: list[Outcome]  # one for each image
    result: Result
    saved: np.ndarray | None = None  # the first outcome's array as a lossy output holds it, if that is to be judged
    compression: Compression | None = None
