"""A NIfTI file's header, through a crop, a strip or a change of depth."""

from dataclasses import dataclass, replace
from typing import Self

from nibabel import Nifti1Header

from ...image.region import Region
from ..metadata.records import Native, Units

NO_EXTENSIONS = bytes(4)
_DESCRIPTIVE = ("descrip", "aux_file", "db_name")


@dataclass(frozen=True)
class NiftiHeader(Native):
    fields: Nifti1Header
    extensions: bytes = NO_EXTENSIONS
    """All that lies between the fields and the voxels."""
    scaled: bool = False
    """Whether the picture's floats are stored through the header's slope and intercept."""

    def names(self) -> list[str]:
        return ["the NIfTI header (orientation and voxel size)"]

    def marks_measurements(self) -> bool:
        return True

    def stripped(self) -> Self:
        blanks = {name: b"" for name in _DESCRIPTIVE if name in self.fields}
        return replace(self._with(**blanks), extensions=NO_EXTENSIONS)

    def layout_only(self) -> Native:
        return self.stripped().at_new_depth(Units(0, 1))._with(cal_min=0, cal_max=0, intent_code=0)

    def cropped(self, region: Region) -> Self:
        """Each voxel keeps its place in the scanner."""
        corner = region.left, region.top, 0, 1
        moved: dict[str, object] = {}
        if self.fields["qform_code"]:
            # The sign of the third axis does not matter here, and nibabel refuses the 0 that many files have for it.
            affine = self._with(pixdim=[1, *self.fields["pixdim"][1:]]).fields.get_qform()
            moved |= {f"qoffset_{axis}": row @ corner for axis, row in zip("xyz", affine, strict=False)}
        if self.fields["sform_code"]:
            affine = self.fields.get_sform()
            moved |= {f"srow_{axis}": [*row[:3], row @ corner] for axis, row in zip("xyz", affine, strict=False)}
        return self._with(**moved)

    def at_new_depth(self, units: Units) -> Self:
        """The slope and the intercept undo the change, so that physical values stay."""
        return replace(self._with(scl_slope=1 / units.gain, scl_inter=units.zero), scaled=False)

    def _with(self, **values: object) -> Self:
        fields = self.fields.copy()
        for name, value in values.items():
            fields[name] = value
        return replace(self, fields=fields)
