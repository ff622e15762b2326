"""Which encoder a video gets, and its settings. Each runs on one thread, since its bytes depend on their number."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import av

from ..errors import FileError
from ..formats import MKV, MOV, MP4, WEBM, Y4M, Format
from .planes import planar_layout

DEFAULT_QUALITY = 85
LOSSLESS = 100


class Encoder(NamedTuple):
    name: str
    formats: tuple[Format, ...]
    follows: str = ""  # the input codecs for which it is the first choice
    rate_factors: tuple[int, int] | None = None  # at quality 99 and at 1
    lossless: dict[str, str] | None = None  # the options for quality 100
    options: dict[str, str] = {}  # noqa: RUF012 (a tuple's field)
    parameters: str | None = None  # the option that holds the library's own settings
    needs_whole_cells: bool = False  # a side must be even where chroma is halved along it


_ISO_AND_MKV = (MP4, MOV, MKV)
_X264 = {"preset": "fast", "rc-lookahead": "10"}
_X265 = {"preset": "fast", "a53cc": "1", "x265-params": "log-level=none:pools=none:frame-threads=1:rc-lookahead=10"}
_VP9 = {"b": "0", "cpu-used": "3", "lag-in-frames": "10"}
_AV1 = {"preset": "8", "svtav1-params": "lp=1:lookahead=0:hierarchical-levels=3"}
_EXACT_CODECS = "ffv1 ffvhuff huffyuv magicyuv png qtrle rawvideo utvideo v210"
_ENCODERS = (
    Encoder("libx264", _ISO_AND_MKV, "h264", (10, 45), {"qp": "0"}, _X264, "x264-params", True),
    Encoder("libx264rgb", _ISO_AND_MKV, "h264", (10, 45), {"qp": "0"}, _X264, "x264-params"),
    Encoder("libx265", _ISO_AND_MKV, "hevc", (10, 45), {"x265-params": "lossless=1"}, _X265, "x265-params", True),
    Encoder("libvpx-vp9", (WEBM, MKV), "vp8 vp9", (6, 63), {"lossless": "1"}, _VP9),
    Encoder("libsvtav1", (WEBM, MKV, MP4), "av1", (6, 63), None, _AV1, "svtav1-params"),
    Encoder("ffv1", (MKV,), _EXACT_CODECS, None, {}, {"level": "3", "g": "1"}),
    Encoder("prores_ks", (MOV,), "prores"),
    Encoder("rawvideo", (Y4M,), lossless={}),
)
_Y4M_LAYOUTS = r"gray(9le|1[026]le)?|yuv4(20|22|44)p(\d+le)?|yuv411p|yuva444p"


def choose_encoder(frame: av.VideoFrame, codec: str, format: Format, quality: int | None) -> tuple[Encoder, str]:
    """The input's own codec or else the most common one that holds these planes, and its name for their layout."""

    def rank(encoder: Encoder) -> tuple[bool, bool]:
        # Where nothing may be lost, FFV1 is both quicker and smaller. It has no quality to set.
        is_asked = quality is not None and (quality == LOSSLESS) == (encoder.rate_factors is None)
        return not is_asked, codec not in encoder.follows.split()

    for encoder in sorted(_ENCODERS, key=rank):
        is_fit = format in encoder.formats and (quality != LOSSLESS or encoder.lossless is not None)
        if is_fit and (layout := _layout_for(encoder, frame, codec)):
            return encoder, layout
    video = f"{frame.format.name} video of {frame.width}x{frame.height} pixels"
    exactly, advice = " without loss" * (quality == LOSSLESS), "; use MKV" * (format != MKV)
    raise FileError(f"{format.name} cannot hold {video}{exactly}{advice}")


def _layout_for(encoder: Encoder, frame: av.VideoFrame, codec: str) -> str | None:
    name, cell = frame.format.name, av.VideoFormat(frame.format.name, 4, 4)
    if encoder.name == "rawvideo":
        return name if re.fullmatch(_Y4M_LAYOUTS, name) else None
    if encoder.follows == codec == "prores":  # ProRes 4444 decodes to 12 bits, and is encoded from 10
        name = name.replace("12le", "10le")
    is_odd = frame.width * cell.chroma_width() % 4 or frame.height * cell.chroma_height() % 4
    if encoder.name not in av.codecs_available or (encoder.needs_whole_cells and is_odd):
        return None
    if encoder.name == "libx265" and (min(frame.width, frame.height) < 16 or "yuva" in name):
        return None  # it needs a block's width, and its alpha is a layer that most players ignore
    offered = [format.name for format in av.Codec(encoder.name, "w").video_formats]
    return name if name in offered else next((it for it in offered if planar_layout(it) == name), None)


def options_for(encoder: Encoder, quality: int | None, parameters: Sequence[str]) -> dict[str, str]:
    """`parameters` are further settings of the library's own."""
    os.environ.setdefault("SVT_LOG", "0")  # the only way to keep SVT-AV1 off standard error
    chosen: dict[str, str] = {}
    if quality == LOSSLESS:
        chosen = encoder.lossless or {}
    elif encoder.rate_factors:
        finest, coarsest = encoder.rate_factors
        chosen = {"crf": str(round(finest + (coarsest - finest) * (99 - (quality or DEFAULT_QUALITY)) / 98))}
    options = encoder.options | chosen
    if key := encoder.parameters:
        options[key] = ":".join(filter(None, [encoder.options.get(key), chosen.get(key), *parameters]))
    return options
