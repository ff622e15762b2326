"""One channel of a slice, as the tests for outliers look at it."""

import numpy as np

_CELL, _STRIDE = 32, 4  # pixels for each reading of the noise, and between the squares of 2x2 that it is read from
_REACH = 3
_OFFSETS = np.argwhere(np.ones((2 * _REACH + 1,) * 2)) - _REACH
# Offsets to the pixels around: those that touch it, the ring after them, and all of a 7x7 window that do not touch it.
NEXT, NEAR = (_OFFSETS[np.abs(_OFFSETS).max(axis=1) == distance] for distance in (1, 2))
RIM = _OFFSETS[np.abs(_OFFSETS).max(axis=1) > 1]
Places = np.ndarray  # flat indices


def quantiles(rows: np.ndarray, *shares: float) -> list[np.ndarray]:
    """Along the last axis, of the values that are not NaN. Far quicker than numpy's."""
    ordered, last = np.sort(rows), np.maximum(np.isfinite(rows).sum(axis=-1, keepdims=True) - 1, 0)
    return [np.take_along_axis(ordered, np.rint(share * last).astype(int), -1)[..., 0] for share in shares]


class Channel:
    """`values` is NaN where there is no data, and in a border that lets any pixel look around."""

    def __init__(self, values: np.ndarray, least_sigma: float, if_clean: float) -> None:
        self.values = np.pad(values, _REACH, constant_values=np.nan)
        self.flat, self.inner = self.values.ravel(), self.values[_REACH:-_REACH, _REACH:-_REACH]
        self.wrong = np.zeros(self.values.size, bool)
        self.ends = np.fmin.reduce(self.flat), np.fmax.reduce(self.flat)
        sigmas = self._noise_by_cell()
        self._sigmas = np.maximum(np.where(sigmas > if_clean / 100, sigmas, if_clean), least_sigma, dtype=np.float32)

    @property
    def found(self) -> np.ndarray:
        return self.wrong.reshape(self.values.shape)[_REACH:-_REACH, _REACH:-_REACH]

    def places(self, flags: np.ndarray) -> Places:
        rows, columns = np.divmod(np.flatnonzero(flags), flags.shape[1])
        return (rows + _REACH) * self.values.shape[1] + columns + _REACH

    def beside(self, places: Places, offsets: np.ndarray) -> Places:
        return places[:, None] + offsets @ (self.values.shape[1], 1)

    def around(self, places: Places, offsets: np.ndarray) -> np.ndarray:
        return self.flat[self.beside(places, offsets)]

    def sigma_at(self, places: Places) -> np.ndarray:
        rows, columns = np.divmod(places - _REACH * (self.values.shape[1] + 1), self.values.shape[1])
        return self._sigmas[rows // _CELL, columns // _CELL]

    def sigmas(self) -> np.ndarray:
        """For every pixel."""
        return self._sigmas.repeat(_CELL, 0).repeat(_CELL, 1)[: len(self.inner), : self.inner.shape[1]]

    def bulges(self) -> list[np.ndarray]:
        """How far each pixel lies above the mean of its two neighbours, down and across, in sigmas."""
        scale, values = 1 / self.sigmas(), self.values[_REACH - 1 : 1 - _REACH, _REACH - 1 : 1 - _REACH]
        pairs = ((values[:-2, 1:-1], values[2:, 1:-1]), (values[1:-1, :-2], values[1:-1, 2:]))
        return [(self.inner - (np.fmax(*pair) + np.fmin(*pair)) / 2) * scale for pair in pairs]

    def mark(self, places: Places, stand_ins: np.ndarray) -> None:
        self.wrong[places], self.flat[places] = True, stand_ins

    def _noise_by_cell(self) -> np.ndarray:
        """From the median detail of small squares, less those with a pixel at an end of the range."""
        corners = [
            self.values[_REACH + down :: _STRIDE, _REACH + across :: _STRIDE] for down in (0, 1) for across in (0, 1)
        ]
        counts, side = [-(-extent // _CELL) for extent in self.inner.shape], _CELL // _STRIDE
        detail = np.full((4, counts[0] * side, counts[1] * side), np.nan, np.float32)
        for sheet, corner in zip(detail, corners, strict=True):
            own = corner[: len(sheet), : sheet.shape[1]]
            sheet[: len(own), : own.shape[1]] = np.where((own > self.ends[0]) & (own < self.ends[1]), own, np.nan)
        detail = np.abs(detail[0] - detail[1] - detail[2] + detail[3]).reshape(counts[0], side, counts[1], side)
        sigmas = quantiles(detail.swapaxes(1, 2).reshape(*counts, -1), 0.5)[0] / (2 * 0.6745)
        near = np.lib.stride_tricks.sliding_window_view(np.pad(sigmas, 1, constant_values=np.nan), (3, 3))
        return np.fmax(quantiles(near.reshape(*counts, -1), 0.5)[0], 0.8 * sigmas)
