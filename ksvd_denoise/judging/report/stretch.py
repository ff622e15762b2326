"""From samples of any depth and scale to the 256 levels of a screen."""

import math
from dataclasses import dataclass

import numpy as np

_DARKEST_MEDIAN = 0.1  # a picture darker than this, such as a night sky, has its shadows lifted
_LIFTED_MEDIAN = 0.2


@dataclass(frozen=True)
class Stretch:
    black: float = 0
    white: float = 255
    gamma: float = 1

    @classmethod
    def fitted(cls, before: np.ndarray, after: np.ndarray) -> "Stretch":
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
