"""The formats: how each is recognised and what it can hold. Needs no third-party library."""

import math
import re
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Literal

from .atomic import PARTIAL_PREFIX
from .errors import FileError

Depth = Literal["8", "16", "float"]

MAX_PIXELS = 1_000_000_000
"""The default limit on width x height x slices."""

HEAD_SIZE = 64
"""So many leading bytes tell the formats apart."""

_RAW_NAMES = "3fr arw cr2 cr3 crw dcr dng erf fff iiq kdc mef mos mrw nef nrw orf pef raf rw2 sr2 srf srw x3f"
RAW_EXTENSIONS = frozenset(f".{name}" for name in _RAW_NAMES.split())
RAW_REFUSAL = "camera RAW is not supported: develop it first, for example to a 16-bit TIFF"
_RAW_SIGNATURE = rb"II\*\0.{4}CR|.{4}ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|\0MRM|FOVb|II.{4}HEAPCCDR"
_EXTRA_MODULES = {"heic": "pillow_heif", "fits": "astropy"}
_EXTRA_PACKAGES = {"heic": "pillow-heif", "fits": "astropy"}


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]
    """Lower case, with the dot; the usual one first."""
    module: str = field(repr=False)
    signature: bytes = field(repr=False)
    """A regular expression for a file's first bytes."""
    holds: str = field(repr=False)
    """Which of these it stores: alpha, cmyk, bands, stack, animation, parts, icc, exif, xmp, dpi, text..."""
    dtypes: tuple[str, ...] | None = field(default=("uint8",), repr=False)
    """The sample types that it stores, the deepest last; None for all."""
    max_side: int = field(default=2**31 - 1, repr=False)
    lossy: bool = False
    """Whether `quality` means anything to it."""
    extra: str | None = None

    @property
    def extension(self) -> str:
        return self.extensions[0]

    def can_hold(self, feature: str) -> bool:
        return feature in self.holds.split()

    def check_installed(self) -> None:
        if self.extra and not find_spec(_EXTRA_MODULES[self.extra]):
            raise FileError(
                f"{self.name} needs the extra '{self.extra}': pip install {_EXTRA_PACKAGES[self.extra]} "
                f'(or, in the project\'s folder, pip install ".[{self.extra}]")'
            )

    def codec(self) -> ModuleType:
        self.check_installed()
        return import_module(f".codecs.{self.module}", __package__)


_DEEP = ("uint8", "uint16")
_TAGS = "icc exif xmp"
_ARRAYS = "alpha bands stack"

PNG = Format(
    "PNG", (".png", ".apng"), "png", rb"\x89PNG\r\n\x1a\n", f"alpha animation colour_codes {_TAGS} dpi text iptc", _DEEP
)
JPEG = Format(
    "JPEG",
    (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "jpeg",
    rb"\xff\xd8\xff",
    f"cmyk {_TAGS} dpi text iptc",
    max_side=65500,
    lossy=True,
)
TIFF = Format(
    "TIFF",
    (".tif", ".tiff", ".btf", ".tf8"),
    "tiff",
    rb"II[*+]\0|MM\0[*+]",
    f"{_ARRAYS} cmyk parts extras premultiplied nodata {_TAGS} dpi text iptc",
    None,
)
WEBP = Format("WebP", (".webp",), "webp", rb"RIFF.{4}WEBP", f"alpha animation {_TAGS}", max_side=16383, lossy=True)
AVIF = Format(
    "AVIF",
    (".avif",),
    "avif",
    rb".{4}ftyp(.{4}){0,8}avi[fs]",
    f"alpha colour_codes {_TAGS}",
    _DEEP,
    max_side=32768,
    lossy=True,
)
HEIC = Format(
    "HEIC",
    (".heic", ".heif", ".hif"),
    "heic",
    rb".{4}ftyp(he[iv][cxms]|m[is]f1)",
    f"alpha parts colour_codes {_TAGS}",
    _DEEP,
    max_side=16384,
    lossy=True,
    extra="heic",
)
BMP = Format("BMP", (".bmp",), "bmp", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "alpha icc dpi")
GIF = Format("GIF", (".gif",), "gif", rb"GIF8[79]a", "alpha animation text", max_side=65535)
PNM = Format("PNM", (".pnm",), "pnm", rb"P[1-6]\s*[\s#]", "frames maxval text", _DEEP)
PGM = Format("PGM", (".pgm",), "pnm", PNM.signature, PNM.holds, _DEEP)
PPM = Format("PPM", (".ppm",), "pnm", PNM.signature, PNM.holds, _DEEP)
PBM = Format("PBM", (".pbm",), "pnm", PNM.signature, PNM.holds)
PAM = Format("PAM", (".pam",), "pnm", rb"P7\r?\n", f"{PNM.holds} alpha cmyk bands", _DEEP)
PFM = Format("PFM", (".pfm",), "pnm", rb"P[Ff]\s+\d", "", ("float32",))
NPY = Format("NPY", (".npy",), "npy", rb"\x93NUMPY", f"{_ARRAYS} maxval", None)
FITS = Format(
    "FITS", (".fits", ".fit", ".fts"), "fits", rb"SIMPLE  =", "bands stack parts nodata maxval", None, extra="fits"
)

FORMATS = (PNG, JPEG, TIFF, WEBP, AVIF, HEIC, BMP, GIF, PNM, PGM, PPM, PBM, PAM, PFM, NPY, FITS)
_BY_EXTENSION = {extension: format for format in FORMATS for extension in format.extensions}


def format_named(name: str) -> Format | None:
    """The format for an extension or a name, such as ".JPG" or "tiff"."""
    return _BY_EXTENSION.get("." + name.lower().removeprefix("."))


def identify(head: bytes) -> Format | None:
    """The format of a file that begins with `head`."""
    return next((format for format in FORMATS if re.match(format.signature, head, re.DOTALL)), None)


def is_camera_raw(head: bytes) -> bool:
    return bool(re.match(_RAW_SIGNATURE, head, re.DOTALL))


def looks_like_image(path: Path) -> bool:
    """Whether a file met in a folder should be tried, going by its extension or else its first bytes.

    A damaged image or a camera RAW file counts, so that it is reported and not passed over in silence.
    """
    # macOS keeps a file's attributes in ._name.
    if path.name.startswith(("._", PARTIAL_PREFIX)) or not path.is_file():
        return False
    if format_named(path.suffix) or path.suffix.lower() in RAW_EXTENSIONS:
        return True
    try:
        with path.open("rb") as file:
            return identify(file.read(HEAD_SIZE)) is not None
    except OSError:
        return False


def check_size(max_pixels: int, width: int, height: int, slices: int = 1, channels: int = 1) -> None:
    """Refuse a header that claims too much. Every four channels count as one slice."""
    slices *= math.ceil(channels / 4)
    if min(width, height, slices) < 1:
        raise FileError("the picture has no pixels")
    if width * height * slices > max_pixels:
        size = f"{width}x{height}" + (f"x{slices}" if slices > 1 else "")
        raise over_limit(size, max_pixels)


def check_total(max_pixels: int, pixels: int) -> None:
    """For a file with several images."""
    if pixels > max_pixels:
        raise over_limit(f"{pixels:,}", max_pixels)


def over_limit(size: str, max_pixels: int) -> FileError:
    return FileError(f"{size} pixels are over the limit of {max_pixels:,}; raise it with --max-pixels")
