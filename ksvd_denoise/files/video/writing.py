"""Encoding a video like the one that was read, and saying what the format could not carry."""

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from tempfile import TemporaryFile
from typing import BinaryIO

import av
from av.codec.context import Flags
from av.container import OutputContainer
from av.stream import Stream
from av.video.frame import PictureType

from ..formats import MKV, MOV, MP4, Y4M, Format
from .encoders import choose_encoder, options_for
from .failures import refusing
from .planes import in_layout, planar_layout
from .reading import Video
from .side_data import display_matrix, hdr_parameters, lost_side_data, side_data_of
from .tracks import Track, add_track

_UNSPECIFIED = 2  # as a colour tag
_USUAL_RATE = 25
# Tags about how the old bytes were coded.
_STALE = re.compile(
    r"(major_brand|minor_version|compatible_brands|vendor_id|encoder|alpha_mode|duration|bps|number_of_|_statistics_)",
    re.IGNORECASE,
)
_KEPT_BY_STRIP = ("language", "filename", "mimetype")


class Writer:
    """Takes the contents of `video` in their order. `losses` is complete once it is finished."""

    def __init__(self, video: Video, output: OutputContainer, format: Format, quality: int | None, strip: bool) -> None:
        self._video, self._output, self._format, self._strip = video, output, format, strip
        rate = video.stream.guessed_rate or video.stream.average_rate or _USUAL_RATE
        self._rate, self._start, self._count = Fraction(rate.numerator, rate.denominator), video.first.time, 0
        self._tracks: dict[int, Track] = {}
        self.losses: list[str] = []
        for source in video.container.streams:
            if source.index == video.stream.index:
                self._stream = self._add_video(quality)
                self._label(self._stream, source)
            elif not self._is_made_anew(source):
                track = self._tracks[source.index] = add_track(source, output, format)
                self._label(track.stream, source)
                self.losses += filter(None, [track.loss])
        tags, chapters = _true_tags(video.container.metadata, strip), [] if strip else video.container.chapters()
        if format == Y4M:
            self.losses += ["the tags"] * bool(tags) + ["the chapters"] * bool(chapters)
        output.metadata.update(tags)
        output.set_chapters(chapters)
        output.start_encoding()

    def write(self, frame: av.VideoFrame) -> None:
        frame = in_layout(frame, self._stream.cctx.pix_fmt)
        frame.pict_type = PictureType.NONE  # or the encoder would repeat the input's choices
        if self._format == Y4M:
            self._put_on_the_beat(frame)
        self._output.mux(self._stream.encode(frame))
        self._count += 1

    def carry(self, packet: av.Packet) -> None:
        if (track := self._tracks.get(packet.stream_index)) and track.stream:
            for converted in track.convert(packet):
                converted.stream = track.stream
                self._output.mux(converted)

    def finish(self) -> None:
        self._output.mux(self._stream.encode())
        for track in self._tracks.values():
            self._output.mux(track.flush())
        self._output.close()
        self.losses = list(dict.fromkeys(self.losses))

    def _add_video(self, quality: int | None) -> av.VideoStream:
        source, first = self._video.stream, self._video.first
        encoder, layout = choose_encoder(first, source.cctx.codec.canonical_name, self._format, quality)
        side_data = side_data_of(source, first)
        options = options_for(encoder, quality, hdr_parameters(side_data, encoder))
        stream = self._output.add_stream(encoder.name, self._rate, options)
        context = stream.cctx
        context.width, context.height, context.pix_fmt, context.thread_count = first.width, first.height, layout, 1
        stream.time_base = context.time_base = 1 / self._rate if self._format == Y4M else source.time_base
        for tag in ("color_range", "color_primaries", "color_trc", "colorspace"):
            found = getattr(first, tag)
            is_stated = found != (0 if tag == "color_range" else _UNSPECIFIED)
            setattr(context, tag, found if is_stated else getattr(source.cctx, tag))
        context.chroma_sample_location, context.field_order = first.chroma_location, source.cctx.field_order
        context.flags |= Flags.bitexact | Flags.frame_duration
        if first.interlaced_frame and encoder.name in ("libx264", "prores_ks"):
            context.flags |= Flags.interlaced_dct
        if source.sample_aspect_ratio:
            context.sample_aspect_ratio = source.sample_aspect_ratio
        if encoder.name == "libx265" and self._format != MKV:
            context.codec_tag = "hvc1"  # Apple's players know no other
        stream.set_display_matrix(matrix := display_matrix(side_data))
        self.losses += lost_side_data(side_data, encoder)
        if planar_layout(layout) != first.format.name:
            self.losses.append(f"the depth ({first.format.name} became {layout})")
        if self._format == Y4M:
            has_tags = {context.color_primaries, context.color_trc, context.colorspace} != {_UNSPECIFIED}
            self.losses += ["the colour tags"] * has_tags + ["the rotation"] * bool(matrix)
        return stream

    def _is_made_anew(self, source: Stream) -> bool:
        """MP4 and MOV keep the timecode and the chapters in tracks, which the muxer builds from the tags."""
        is_chapters = source.name == "bin_data" and self._video.container.chapters()
        return source.type == "data" and bool(is_chapters or ("timecode" in source.metadata and self._format != Y4M))

    def _label(self, stream: Stream | None, source: Stream) -> None:
        if stream is not None:
            stream.metadata.clear()
            stream.metadata.update(_true_tags(source.metadata, self._strip))
            stream.disposition = source.disposition

    def _put_on_the_beat(self, frame: av.VideoFrame) -> None:
        """Y4M has a rate and no times."""
        if abs((frame.time - self._start) * self._rate - self._count) > 0.5 and "the uneven timing" not in self.losses:
            self.losses.append("the uneven timing")
        frame.pts, frame.duration, frame.time_base = self._count, 1, self._stream.cctx.time_base


def _true_tags(tags: Mapping[str, str], strip: bool) -> dict[str, str]:
    return {key: text for key, text in tags.items() if (key in _KEPT_BY_STRIP if strip else not _STALE.match(key))}


@contextmanager
def open_writer(
    video: Video, file: BinaryIO, is_pipe: bool, format: Format, quality: int | None, strip: bool
) -> Iterator[Writer]:
    """The video is finished when the block ends without an error. Only Y4M goes down a pipe before that."""
    failure, options = f"cannot be written as {format.name}", {"fflags": "+bitexact"}
    if format == Y4M:
        options["strict"] = "unofficial"  # for more than 8 bits
    if format in (MP4, MOV) and any("." in key for key in video.container.metadata):
        options["movflags"] = "+use_metadata_tags"  # a phone's, such as com.apple.quicktime.location
    with ExitStack() as opened:
        with refusing(failure):
            target = opened.enter_context(TemporaryFile()) if is_pipe and format != Y4M else file
            output = av.open(target, "w", format.module, container_options=options)
            opened.callback(_abandon, output)
            writer = Writer(video, output, format, quality, strip)
        yield writer
        with refusing(failure):
            writer.finish()
            if target is not file:
                target.seek(0)
                shutil.copyfileobj(target, file)


def _abandon(output: OutputContainer) -> None:
    with suppress(Exception):  # the first failure is the one to tell
        output.close()
