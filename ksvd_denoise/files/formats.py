"""The formats: how each is named and recognised. Needs no third-party library."""

import math
import re
import zlib
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from .atomic import PARTIAL_PREFIX
from .errors import FileError

Depth = Literal["8", "16", "float"]

MAX_PIXELS = 1_000_000_000
"""The default limit on width x height x slices."""

HEAD_SIZE = 3000
"""So many leading bytes tell the formats apart. SPE has its mark the farthest in."""

_RAW_NAMES = "3fr arw cr2 cr3 crw dcr dng erf fff iiq kdc mef mos mrw nef nrw orf pef raf rw2 sr2 srf srw x3f"
RAW_EXTENSIONS = frozenset(f".{name}" for name in _RAW_NAMES.split())
RAW_REFUSAL = "camera RAW is not supported: develop it first, for example to a 16-bit TIFF"
_RAW_SIGNATURE = rb"II\*\0.{4}CR|.{4}ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|\0MRM|FOVb|II.{4}HEAPCCDR"
_EXTRA_PACKAGES = {"heic": "pillow-heif", "fits": "astropy", "volumes": "nibabel mrcfile", "video": "av"}


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]  # lower case, with the dot; the usual one first
    module: str = field(repr=False)  # its codec here; for a video, its muxer in FFmpeg
    signature: bytes = field(repr=False)  # a regular expression for a file's first bytes
    lossy: bool = False  # whether `quality` means anything to it
    extra: str | None = None
    writable: bool = True
    gzipped: bool = False  # the whole file is; the signature and the codec see it unpacked

    @property
    def for_output(self) -> Format:
        """What a picture of this format is written as, unless the user chooses."""
        return self if self.writable else TIFF

    @property
    def is_video(self) -> bool:
        return self.extra == "video"

    @property
    def extension(self) -> str:
        return self.extensions[0]

    def check_installed(self) -> None:
        if self.extra and not all(map(find_spec, _EXTRA_PACKAGES[self.extra].replace("-", "_").split())):
            raise FileError(
                f"{self.name} needs the extra '{self.extra}': pip install {_EXTRA_PACKAGES[self.extra]} "
                f'(or, in the project\'s folder, pip install ".[{self.extra}]")'
            )


@dataclass(frozen=True)
class Capacity:
    """What a format can store. Its codec states this."""

    features: str  # of: alpha, cmyk, bands, stack, animation, parts, icc, exif, xmp, dpi, text...
    dtypes: tuple[str, ...] | None = ("uint8",)  # None for all
    max_side: int = 2**31 - 1
    whites: tuple[int, ...] = ()  # if 16-bit samples can have only these maxima; others are scaled to the first
    float_white: Literal["always", "photos", "never"] = "never"  # when viewers take a float of 1 for white
    drops_opaque_alpha: bool = False
    ignores_orientation: bool = False  # it holds EXIF, but browsers do not turn the picture by it
    only: Literal["grey", "bilevel"] | None = None

    def holds(self, feature: str) -> bool:
        return feature in self.features.split()


PNG = Format("PNG", (".png", ".apng"), "png", rb"\x89PNG\r\n\x1a\n")
JPEG = Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), "jpeg", rb"\xff\xd8\xff", lossy=True)
TIFF = Format("TIFF", (".tif", ".tiff", ".btf", ".tf8"), "tiff", rb"II[*+]\0|MM\0[*+]")
WEBP = Format("WebP", (".webp",), "webp", rb"RIFF.{4}WEBP", lossy=True)
AVIF = Format("AVIF", (".avif",), "avif", rb".{4}ftyp(.{4}){0,8}avi[fs]", lossy=True)
HEIC = Format("HEIC", (".heic", ".heif", ".hif"), "heic", rb".{4}ftyp(he[iv][cxms]|m[is]f1)", lossy=True, extra="heic")
BMP = Format("BMP", (".bmp",), "bmp", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0")
GIF = Format("GIF", (".gif",), "gif", rb"GIF8[79]a")
PNM = Format("PNM", (".pnm",), "pnm", rb"P[1-6]\s*[\s#]")
PGM = Format("PGM", (".pgm",), "pnm", PNM.signature)
PPM = Format("PPM", (".ppm",), "pnm", PNM.signature)
PBM = Format("PBM", (".pbm",), "pnm", PNM.signature)
PAM = Format("PAM", (".pam",), "pnm", rb"P7\r?\n")
PFM = Format("PFM", (".pfm",), "pnm", rb"P[Ff]\s+\d")
NPY = Format("NPY", (".npy",), "npy", rb"\x93NUMPY")
FITS = Format("FITS", (".fits", ".fit", ".fts"), "fits", rb"SIMPLE  =", extra="fits")
NIFTI = Format("NIfTI", (".nii",), "nifti", rb".{344}n\+1\0|.{4}n\+2\0", extra="volumes")
NIFTI_GZ = replace(NIFTI, extensions=(".nii.gz",), gzipped=True)
_MRC_EXTENSIONS = (".mrc", ".mrcs", ".ccp4", ".map", ".rec", ".st", ".ali")
MRC = Format("MRC", _MRC_EXTENSIONS, "mrc", rb"(?=.{13}\0\0).{208}MAP[ \0]", extra="volumes")
MRC_GZ = replace(MRC, extensions=(".mrc.gz", ".map.gz"), gzipped=True)

MOV = Format("MOV", (".mov",), "mov", rb".{4}(ftypqt  |moov|mdat|wide)", lossy=True, extra="video")
MP4 = Format("MP4", (".mp4", ".m4v"), "mp4", rb".{4}ftyp(?!crx )", lossy=True, extra="video")
WEBM = Format("WebM", (".webm",), "webm", rb"\x1aE\xdf\xa3.{1,60}?\x42\x82.webm", lossy=True, extra="video")
MKV = Format("MKV", (".mkv",), "matroska", rb"\x1aE\xdf\xa3", lossy=True, extra="video")
Y4M = Format("Y4M", (".y4m",), "yuv4mpegpipe", rb"YUV4MPEG2 ", extra="video")
VIDEO_FORMATS = (MOV, MP4, WEBM, MKV, Y4M)

# Formats that are only read.
DICOM = Format("DICOM", (".dcm", ".dicom"), "dicom", rb".{128}DICM", writable=False)
JPEG_2000 = Format(
    "JPEG 2000", (".jp2", ".j2k", ".j2c", ".jpf", ".jpx"), "jpeg2000", rb"\0\0\0\x0cjP  |\xffO\xffQ", writable=False
)
SPE = Format("SPE", (".spe",), "spe", rb".{2996}\x67\x45\x23\x01", writable=False)
QOI = Format("QOI", (".qoi",), "legacy", rb"qoif", writable=False)
SGI = Format("SGI", (".sgi",), "legacy", rb"\x01\xda[\0\x01][\x01\x02]", writable=False)
SUN = Format("SUN", (".ras",), "legacy", rb"\x59\xa6\x6a\x95", writable=False)
PCX = Format("PCX", (".pcx",), "legacy", rb"\n[\0\x02\x03\x05]\x01[\x01\x02\x04\x08]", writable=False)
_TGA_HEADER = rb".(\0[\x02\x03\n\x0b]\0{4}.|\x01[\x01\t].{4}[\x0f\x10\x18\x20]).{8}[\x01\x08\x10\x18\x20][\0-\x3f]"
TGA = Format("TGA", (".tga",), "legacy", _TGA_HEADER, writable=False)

_VOLUMES = (NIFTI, NIFTI_GZ, MRC, MRC_GZ)
FORMATS = (PNG, JPEG, TIFF, WEBP, AVIF, HEIC, BMP, GIF, PNM, PGM, PPM, PBM, PAM, PFM, NPY, FITS, *_VOLUMES)
_BY_EXTENSION = {extension: format for format in FORMATS + VIDEO_FORMATS for extension in format.extensions}
# DICOM may begin like a TIFF. The weakest signatures come last.
_READ = (DICOM, *FORMATS, *VIDEO_FORMATS, JPEG_2000, SPE, QOI, SGI, SUN, PCX, TGA)
_SHARED_EXTENSIONS = {".map", ".map.gz", ".rec", ".st", ".ali"}  # other files have them too
_TRIED_EXTENSIONS = RAW_EXTENSIONS.union(*(it.extensions for it in _READ if not it.is_video)) - _SHARED_EXTENSIONS
_MAY_LACK_MARK = {".spe": SPE, ".mrc": MRC, ".mrcs": MRC}


def format_named(name: str) -> Format | None:
    """The format to write for an extension or a name, such as ".JPG" or "tiff"."""
    return _BY_EXTENSION.get("." + name.lower().removeprefix("."))


def extension_of(path: Path) -> str:
    """Its suffix; or its last two, where they name a format together."""
    both = "".join(path.suffixes[-2:])
    return both if format_named(both) else path.suffix


def format_by_name(path: Path) -> Format | None:
    """The format to write at this path."""
    return format_named(extension_of(path))


def identify(head: bytes, extension: str = "") -> Format | None:
    """The format of a file that begins with `head`. The extension counts only where a mark may be missing."""
    unpacked = _unpacked(head)
    found = (it for it in _READ if re.match(it.signature, unpacked if it.gzipped else head, re.DOTALL))
    return next(found, _MAY_LACK_MARK.get(extension.lower()))


def _unpacked(head: bytes) -> bytes:
    """The first bytes of a gzipped file's content. Any other file has none."""
    try:
        return zlib.decompressobj(wbits=31).decompress(head, HEAD_SIZE)
    except zlib.error:
        return b""


def format_of_file(path: Path) -> Format | None:
    """By its first bytes. None also if it cannot be opened."""
    try:
        with path.open("rb") as file:
            return identify(file.read(HEAD_SIZE), path.suffix)
    except OSError:
        return None


def is_camera_raw(head: bytes) -> bool:
    return bool(re.match(_RAW_SIGNATURE, head, re.DOTALL))


def looks_like_image(path: Path) -> bool:
    """Whether a file met in a folder should be tried, going by its extension or else its first bytes.

    A damaged image or a camera RAW file counts, so that it is reported and not passed over in silence. A video
    does not: it would take hours that nobody asked for.
    """
    # macOS keeps a file's attributes in ._name.
    if path.name.startswith(("._", PARTIAL_PREFIX)) or not path.is_file():
        return False
    if extension_of(path).lower() in _TRIED_EXTENSIONS:
        return True
    format = format_of_file(path)
    return format is not None and not format.is_video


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
