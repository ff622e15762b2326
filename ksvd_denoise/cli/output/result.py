"""What is kept of a finished picture. It is small, since it may have to come from another machine."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...files.errors import FileError, one_line
from ...presets import Way
from ..places import PlaceError
from .display import counted

if TYPE_CHECKING:
    from ...judging.report.index import Entry
    from ...judging.scores import Comparison
    from ...restore.dictionary import Dictionary

_VERBS = ("filled in", "repaired")
_WAYS = {"apart": "slice by slice", "cubes": "across slices in cubes", "tracks": "across slices along their motion"}


def describe_ways(ways: Iterable[Way]) -> str:
    """As a further clause of a line, if there are any."""
    described = " or ".join(_WAYS[way] for way in dict.fromkeys(ways))
    return described and f", {described}"


def describe_mended(counts: tuple[int, int] | None) -> str:
    if counts is None:
        return ""
    done = [f"{counted(count, 'pixel')} {verb}" for count, verb in zip(counts, _VERBS, strict=True) if count]
    return f", {' and '.join(done) or 'nothing to mend'}"


def added(one: tuple[int, int] | None, other: tuple[int, int] | None) -> tuple[int, int] | None:
    return (one[0] + other[0], one[1] + other[1]) if one and other else one or other


@dataclass(frozen=True)
class Result:
    width: int
    height: int
    slices: int
    sigma: float
    noise: str | None  # the kind that was found; None if the user gave the sigma
    seconds: float
    losses: tuple[str, ...] = ()
    ways: tuple[Way, ...] = ()  # that its slices were denoised in
    mended: tuple[int, int] | None = None  # pixels filled in and repaired, if any were to be
    has_outliers: bool = False  # many, which were left in
    doubt: str | None = None  # why the user's sigma looks wrong
    notes: tuple[str, ...] = ()  # what had to be assumed about the file
    comparison: Comparison | None = None
    residual_gain: float | None = None
    entry: Entry | None = None
    dictionary: Dictionary | None = None  # only if it is to be saved or drawn

    def describe(self) -> str:
        size = f"{self.width}x{self.height}" + (f"x{self.slices}" if self.slices > 1 else "")
        noise = f"sigma {self.sigma:.4g}" + (f" (measured: {self.noise})" if self.noise else "")
        scores = f", {self.comparison.describe()}" if self.comparison else ""
        return f"{size}, {noise}{describe_ways(self.ways)}{describe_mended(self.mended)}, {self.seconds:.2f} s{scores}"

    def as_json(self) -> dict[str, object]:
        names = ("sigma", "noise", "width", "height", "slices", "ways", "losses")
        fields = {name: getattr(self, name) for name in names}
        scores = self.comparison.as_json() if self.comparison else {}
        gain = {} if self.residual_gain is None else {"residual_gain": self.residual_gain}
        mended = dict(zip(("filled", "repaired"), self.mended or (), strict=False))
        return {"seconds": round(self.seconds, 4), **fields, **mended, **scores, **gain}


@dataclass(frozen=True)
class Failure:
    cause: str
    without_folders: str | None = None  # for a report, which may be sent to others

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        if isinstance(error, PlaceError):
            return cls(str(error), error.without_folders)
        if isinstance(error, FileError):
            return cls(str(error))
        if isinstance(error, MemoryError):
            return cls("not enough memory for this picture")
        detail = one_line(f"{type(error).__name__}: {error}").removesuffix(":")
        return cls(f"ksvd-denoise failed unexpectedly; please report this ({detail})")

    def as_json(self) -> dict[str, object]:
        return {"output": None, "seconds": None, "sigma": None, "error": self.cause}
