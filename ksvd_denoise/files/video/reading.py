"""Decoding a video, and refusing one that FFmpeg would patch up."""

import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from ..errors import CUT_SHORT, FileError
from ..formats import MKV, WEBM, Y4M, Format, check_size
from .completeness import check_boxes, check_elements
from .failures import refusing
from .planes import as_planar

_DECODERS_OF_ALPHA = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own would drop it


class _Counted:
    """A stream that FFmpeg can only read, with the number of bytes that it has got."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.count = stream, 0

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.count += len(data)
        return data


@contextmanager
def open_video(file: BinaryIO, format: Format, max_pixels: int) -> Iterator[Video]:
    """FFmpeg gets an open file and the name of one demuxer, so that it can open nothing else."""
    with ExitStack() as opened:
        with refusing(f"damaged or unsupported {format.name} file"):
            if format != Y4M and not file.seekable():
                copy = opened.enter_context(TemporaryFile())
                shutil.copyfileobj(file, copy)
                file = copy
            if format != Y4M:
                (check_elements if format in (MKV, WEBM) else check_boxes)(file)
            size = None
            if file.seekable():
                size = file.seek(0, 2)
                file.seek(0)
            source = _Counted(file) if format == Y4M else file
            demuxer = "matroska" if format == WEBM else format.module
            limit = {"max_pixels": str(min(max_pixels, 2**31 - 1))}  # for the frames that are decoded in probing
            container = opened.enter_context(av.open(source, "r", demuxer, options=limit))
        yield Video(container, source, format, size, max_pixels)


class Video:
    """The first moving picture of a file, and the packets of its other streams."""

    def __init__(self, container: InputContainer, source: object, format: Format, size: int | None, limit: int) -> None:
        self.container = container
        self._source, self._size, self._position = source, size, 0
        moving = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
        if not moving:
            raise FileError(f"the {format.name} file holds no video")
        self.stream = moving[0]
        self.notes = ("only its first video is denoised",) * (len(moving) > 1)
        if self.stream.cctx is None:
            raise FileError("its video is in a codec that is not supported")
        if self.stream.cctx.width:
            check_size(limit, self.stream.cctx.width, self.stream.cctx.height)
        self._unread, self._held = self._decoded(), deque[av.VideoFrame | av.Packet]()
        for item in self._unread:
            self._held.append(item)
            if isinstance(item, av.VideoFrame):
                self.first = item
                return
        raise FileError("its video has no frame")

    @property
    def fraction_read(self) -> float:
        """0 for a pipe, whose length is not known."""
        return self._position / self._size if self._size else 0

    def contents(self) -> Iterator[av.VideoFrame | av.Packet]:
        """Planar frames and foreign packets, in the file's order."""
        while self._held:
            yield self._held.popleft()
        yield from self._unread

    def _decoded(self) -> Iterator[av.VideoFrame | av.Packet]:
        count, last_time, kind = 0, None, None
        with refusing("damaged or unsupported video"):
            decoder = self._decoder()
            for packet in self._packets():
                if packet.stream_index != self.stream.index:
                    yield from [packet] * bool(packet.size)
                    continue
                for frame in decoder.decode(packet):
                    count, kind = count + 1, kind or (frame.width, frame.height, frame.format.name)
                    if frame.is_corrupt or frame.decode_error_flags:
                        raise FileError(f"damaged video (frame {count} cannot be decoded whole)")
                    if kind != (frame.width, frame.height, frame.format.name):
                        raise FileError(f"its size or pixel format changes at frame {count}: cut the video there")
                    frame.pts = last_time = _time_of(frame, last_time)
                    frame.time_base = self.stream.time_base
                    yield as_planar(frame)

    def _decoder(self) -> av.VideoCodecContext:
        decoder, tags = self.stream.cctx, {key.lower(): value for key, value in self.stream.metadata.items()}
        if tags.get("alpha_mode") == "1" and decoder.name in _DECODERS_OF_ALPHA:
            decoder = av.CodecContext.create(_DECODERS_OF_ALPHA[decoder.name], "r")
        # H.264 marks the frames that it patches, and would explode on the start of a soundly trimmed video.
        checks = "crccheck" if decoder.name == "h264" else "crccheck+explode"
        decoder.thread_count, decoder.options = 1, {"err_detect": checks}
        return decoder

    def _packets(self) -> Iterator[av.Packet]:
        for packet in self.container.demux():
            if packet.is_corrupt:
                raise FileError(CUT_SHORT)
            if packet.pos is not None:
                self._position = max(self._position, packet.pos + packet.size)
            yield packet
        if isinstance(self._source, _Counted) and self._position != self._source.count:
            raise FileError(CUT_SHORT)


def _time_of(frame: av.VideoFrame, last: int | None) -> int:
    """No container takes two frames at one time."""
    stated = frame.best_effort_timestamp
    if last is None:
        return stated or 0
    return last + (frame.duration or 1) if stated is None else max(stated, last + 1)
