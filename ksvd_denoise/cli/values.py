"""The values of options that are more than a number or a name."""

import math
from dataclasses import dataclass

from typer import BadParameter

from ..files.errors import FileError
from ..files.formats import FORMATS, VIDEO_FORMATS, Format, format_named
from ..image.region import Region

FORMAT_NAMES = ", ".join(format.extension[1:] for format in FORMATS + VIDEO_FORMATS)


class UsageError(Exception):
    """The command cannot be carried out as it was given. Each argument is one line, naming a file or option."""


@dataclass(frozen=True)
class Level:
    """A noise level as the user gave it. An amount of None asks for it to be measured."""

    amount: float | None
    percent: bool = False

    def in_units(self, full_scale: int | None) -> float | None:
        if self.amount is None or not self.percent:
            return self.amount
        if full_scale is None:
            raise FileError(f"floats have no full scale: give {self.amount:g}% in the file's own units")
        return self.amount / 100 * full_scale


@dataclass(frozen=True)
class Crop:
    region: Region  # which Typer would take for several values, since it is a tuple


def parse_level(text: str) -> Level:
    try:
        amount = float(text.removesuffix("%"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise BadParameter(f"must be a number of 0 or more, such as 20 or 8%, not '{text}'")
    return Level(amount, text.endswith("%"))


def parse_sigma(text: str) -> Level:
    return Level(None) if text == "auto" else parse_level(text)


def parse_crop(text: str) -> Crop:
    fields = [int(field) if field.strip().isdecimal() else -1 for field in text.split(",")]
    if len(fields) != 4 or min(fields[:2]) < 0 or min(fields[2:]) < 1:
        raise BadParameter(f"must be X,Y,W,H in whole pixels, such as 0,0,512,512, not '{text}'")
    x, y, width, height = fields
    return Crop(Region(y, x, height, width))


def parse_format(text: str) -> Format:
    format = format_named(text)
    if format is None:
        raise BadParameter(f"must be one of {FORMAT_NAMES}, not '{text}'")
    try:
        format.check_installed()
    except FileError as error:
        raise BadParameter(str(error)) from error
    return format
