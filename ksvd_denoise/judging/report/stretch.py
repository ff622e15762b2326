"""From samples of any depth and scale to the 256 levels of a screen."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..residual import LEVELS_PER_RMS, MID_GREY

MOST_BRIGHTNESS = 64
_DARKEST_MEDIAN = 0.1  # a picture darker than this, such as a night sky, has its shadows lifted
_LIFTED_MEDIAN = 0.2


@dataclass(frozen=True)
class Stretch:
    black: float = 0
    white: float = 255
    gamma: float = 1

    @classmethod
    def fitted(cls, before: np.ndarray, after: np.ndarray) -> Stretch:
        """The stretch for these finite samples. It spans most of the noise, and ignores a few hot pixels."""
        if before.size == 0:
            return cls()
        before, after = before.astype(np.float64), after.astype(np.float64)
        black, white = np.percentile(before, [0.5, 99.5]).tolist()
        white = max(white, float(np.percentile(after, 99.9)))
        if white == black:  # nearly constant: show whatever differs
            black, white = float(before.min()), float(before.max())
        if white == black:
            margin = abs(black) or 1
            return cls(black - margin, white + margin)
        median = (float(np.median(after)) - black) / (white - black)
        if not 0 < median < _DARKEST_MEDIAN:
            return cls(black, white)
        return cls(black, white, max(0.3, math.log(_LIFTED_MEDIAN) / math.log(median)))

    def apply(self, samples: np.ndarray) -> np.ndarray:
        """Floats to uint8. NaN, which marks no data, is black."""
        level = np.fmin(np.fmax((samples - self.black) / (self.white - self.black), 0), 1)
        return np.rint(255 * level**self.gamma).astype(np.uint8)

    def describe(self) -> str:
        if self == Stretch():
            return ""
        digits = 3 + math.ceil(math.log10(max(1, abs(self.white) / (self.white - self.black))))
        black, white = (f"{float(f'{end:.{digits}g}'):.12g}" for end in (self.black, self.white))
        lifted = "" if self.gamma == 1 else f", to the power {self.gamma:.2f}"
        return f"Both sides are stretched from {black} (black) to {white} (white){lifted}."


class Look(NamedTuple):
    """How a layer is shown. It is the same in every slice and window, so that they can be compared."""

    stretch: Stretch
    brightness: int  # the factor at which the viewer's control starts
    reach: float  # the residual that is white

    @classmethod
    def fitted(cls, before: np.ndarray, after: np.ndarray, is_8_bit: bool) -> Look:
        """For these finite samples. 8-bit ones keep their values, so that the control loses nothing."""
        stretch = Stretch() if is_8_bit else Stretch.fitted(before, after)
        if before.size == 0:
            return cls(stretch, 1, MID_GREY)
        headroom = 255 / (max(float(np.percentile(before, 99.5)), 0) or 255) if is_8_bit else 1
        brightness = 2 ** int(math.log2(min(max(headroom, 1), MOST_BRIGHTNESS)))
        rms = float(np.hypot.reduce(np.subtract(before, after, dtype=np.float64))) / math.sqrt(before.size)
        return cls(stretch, brightness, abs(rms) * MID_GREY / LEVELS_PER_RMS or (stretch.white - stretch.black) / 2)

    def brightened(self, samples: np.ndarray) -> np.ndarray:
        """As the viewer first shows them."""
        return (self.stretch.apply(samples).astype(int) * self.brightness).clip(0, 255).astype(np.uint8)

    def residual(self, removed: np.ndarray, step: int = 1) -> np.ndarray:
        """Floats to uint8 about mid grey, in steps of so many levels. NaN, which marks no data, is mid grey."""
        steps = np.rint(np.nan_to_num(removed / self.reach).clip(-1, 1) * (MID_GREY / step))
        return (MID_GREY + step * steps).clip(0, 255).astype(np.uint8)
