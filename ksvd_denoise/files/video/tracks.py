"""The streams beside the video. Each is copied if the output can hold it, or else converted, or else named."""

from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import NamedTuple

import av
from av.container import OutputContainer
from av.stream import Disposition, Stream
from av.subtitles.subtitle import SubtitleSet

from ..formats import MKV, MOV, MP4, WEBM, Format

_SOUND = {MP4: "aac", MOV: "aac", MKV: "aac", WEBM: "libopus"}
_SUBTITLES = {MP4: "mov_text", MOV: "mov_text", MKV: "ass", WEBM: "webvtt"}
_TEXT_CODECS = ("ass", "mov_text", "subrip", "webvtt")
_BITS_PER_CHANNEL = 96_000  # a second
_SAMPLE_RATE = 48_000  # the one that Opus has


class Track(NamedTuple):
    stream: Stream | None  # None if it is left out
    convert: Callable[[av.Packet], list[av.Packet]] = lambda packet: [packet]
    flush: Callable[[], list[av.Packet]] = list
    loss: str | None = None


def add_track(source: Stream, output: OutputContainer, format: Format) -> Track:
    codec = source.cctx.codec.canonical_name if source.cctx else None
    if _can_copy(source, format):
        return Track(output.add_stream_from_template(source, opaque=True))
    if source.type == "audio" and codec and format in _SOUND:
        n_channels = source.cctx.layout.nb_channels
        stream = output.add_stream(_SOUND[format], _SAMPLE_RATE)
        stream.cctx.layout, stream.cctx.bit_rate = f"{n_channels}c", _BITS_PER_CHANNEL * n_channels
        loss = f"the exact sound ({format.name} cannot hold {codec})"
        return Track(stream, partial(_encoded_again, stream), stream.encode, loss)
    if codec in _TEXT_CODECS and format in _SUBTITLES:
        stream = output.add_stream(_SUBTITLES[format])
        source.cctx.open(strict=False)
        stream.cctx.subtitle_header = source.cctx.subtitle_header
        stream.time_base = stream.cctx.time_base = source.time_base
        return Track(stream, partial(_worded_again, stream), loss="the subtitles' styles" if codec == "ass" else None)
    return Track(None, loss=_name_of(source))


def _can_copy(source: Stream, format: Format) -> bool:
    """Only trying tells: muxers list codecs that they then refuse."""
    if format not in _SOUND or source.type in ("data", "unknown") or (source.type == "attachment" and format != MKV):
        return False
    if source.disposition & Disposition.attached_pic and format != MP4:  # it would become a video of one frame
        return False
    if source.type == "audio" and source.name == "vorbis" and format in (MP4, MOV):  # only FFmpeg would play it
        return False
    try:
        with av.open(BytesIO(), "w", format.module) as trial:
            trial.add_stream_from_template(source, opaque=True)
            trial.start_encoding()
    except av.FFmpegError, ValueError:
        return source.type == "attachment"  # which cannot be tried alone
    return True


def _encoded_again(stream: av.AudioStream, packet: av.Packet) -> list[av.Packet]:
    return [new for frame in packet.decode() for new in stream.encode(frame)]


def _worded_again(stream: Stream, packet: av.Packet) -> list[av.Packet]:
    packets = []
    for line in packet.decode():
        packets.append(stream.cctx.encode_subtitle(SubtitleSet.create(line.ass, 0, packet.duration or 0, packet.pts)))
        packets[-1].pts, packets[-1].dts, packets[-1].duration = packet.pts, packet.pts, packet.duration
        packets[-1].time_base = packet.time_base
    return packets


def _name_of(source: Stream) -> str:
    if source.disposition & Disposition.attached_pic:
        return "the cover picture"
    names = {"audio": "the sound", "subtitle": "the subtitles", "attachment": "the attachments"}
    return (names | {"video": "the further videos"}).get(source.type, "the data tracks")
