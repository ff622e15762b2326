"""Where a plane lies in its picture."""

from typing import NamedTuple


class Region(NamedTuple):
    """A rectangle of pixels. Grids of patches are anchored to the picture, so tiles agree where they overlap."""

    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def halved(self) -> "Region":
        """The same rectangle on the next scale of the pyramid."""
        return Region(self.top // 2, self.left // 2, (self.height + 1) // 2, (self.width + 1) // 2)

    def grown(self, margin: int, bounds: "Region") -> "Region":
        """With a margin all round, as far as `bounds` allows."""
        top, left = max(self.top - margin, bounds.top), max(self.left - margin, bounds.left)
        bottom = min(self.top + self.height + margin, bounds.top + bounds.height)
        right = min(self.left + self.width + margin, bounds.left + bounds.width)
        return Region(top, left, bottom - top, right - left)

    def within(self, outer: "Region") -> tuple[slice, slice]:
        """The index of this rectangle in an array that holds `outer`."""
        return self._replace(top=self.top - outer.top, left=self.left - outer.left).slices
