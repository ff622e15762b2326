"""An MRC file's header, through a crop or a strip."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...image.region import Region
from ..metadata.records import Native

_IMOD_STAMP = 1146047817
_IMOD_PLACE = 152  # of the stamp, which flags follow
_SIGNED_BYTES, _STANDARD_ORIGIN = 1, 4


@dataclass(frozen=True)
class MrcHeader(Native):
    fields: np.recarray
    extended: bytes = b""

    @property
    def has_unsigned_bytes(self) -> bool:
        """MRC2014's bytes are signed. Those of IMOD and of older programs often are not."""
        return self.fields.mode == 0 and (self._lacks_imod_flag(_SIGNED_BYTES) or self.fields.dmax > 127)

    def names(self) -> list[str]:
        return ["the MRC header (voxel size and origin)"]

    def marks_measurements(self) -> bool:
        return True

    def stripped(self) -> Self:
        fields = self.fields.copy()
        fields.label, fields.nlabl = b"", 0
        if fields.exttyp in (b"CCP4", b"MRCO"):  # a crystal's symmetry, which shapes the map
            return replace(self, fields=fields)
        fields.exttyp = b""
        return replace(self, fields=fields, extended=b"")

    def layout_only(self) -> Native:
        return self.stripped()

    def cropped(self, region: Region) -> Self:
        """Each voxel keeps its size and its place, which is given by the origin or else by the first indices."""
        fields = self.fields.copy()
        if any(fields.origin.item()):
            sign = -1 if self._lacks_imod_flag(_STANDARD_ORIGIN) else 1
            for number, shift in ((fields.mapc, region.left), (fields.mapr, region.top)):
                axis = "xyz"[number - 1]
                fields.origin[axis] += sign * shift * fields.cella[axis] / (fields[f"m{axis}"] or 1)
        else:
            fields.nxstart += region.left
            fields.nystart += region.top
        return replace(self, fields=fields)

    def _lacks_imod_flag(self, flag: int) -> bool:
        """False for a file that IMOD has not stamped."""
        stamp, flags = np.frombuffer(self.fields.tobytes(), self.fields.mode.dtype, 2, _IMOD_PLACE)
        return bool(stamp == _IMOD_STAMP and not flags & flag)
