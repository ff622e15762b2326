"""A box of pixels."""

from typing import NamedTuple


class Region(NamedTuple):
    """A rectangle, and the run of slices that it goes through."""

    top: int
    left: int
    height: int
    width: int
    front: int = 0
    depth: int = 1

    @property
    def fronts(self) -> range:
        return range(self.front, self.front + self.depth)

    @property
    def rows(self) -> slice:
        return slice(self.top, self.top + self.height)

    @property
    def columns(self) -> slice:
        return slice(self.left, self.left + self.width)

    @property
    def spans(self) -> tuple[slice, slice, slice]:
        """Its index in an array of (depth, rows, columns)."""
        return slice(self.front, self.front + self.depth), self.rows, self.columns

    def halved(self) -> Region:
        """The same region on the next scale of the pyramid."""
        return Region(self.top // 2, self.left // 2, (self.height + 1) // 2, (self.width + 1) // 2, *self[4:])

    def grown(self, margin: int, bounds: Region) -> Region:
        """With a margin round the rectangle, as far as `bounds` allows."""
        top, left = max(self.top - margin, bounds.top), max(self.left - margin, bounds.left)
        bottom = min(self.rows.stop + margin, bounds.rows.stop)
        right = min(self.columns.stop + margin, bounds.columns.stop)
        return Region(top, left, bottom - top, right - left, *self[4:])

    def within(self, outer: Region) -> Region:
        """Counted from the corner of `outer`."""
        return self._replace(top=self.top - outer.top, left=self.left - outer.left, front=self.front - outer.front)
