"""PNG and animated PNG. libpng decodes; encoding is a row difference and libdeflate.

That is about three times as fast as libpng's quickest setting, and smaller on photos and graphics alike.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import Any, BinaryIO

import imagecodecs
import numpy as np

from ..errors import FileError
from ..formats import PNG, Capacity
from ..metadata.records import Animation
from ..picture import Picture
from .packing import PALETTE_LOSS, index_again, nearest_levels, pack_rows
from .png_chunks import HEADER, SIGNATURE, Chunk, read_chunks
from .png_metadata import metadata_chunks, read_metadata

CAPACITIES = {PNG: Capacity("alpha animation colour_codes icc exif xmp dpi density text iptc", ("uint8", "uint16"))}
_INDEXED = 3
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), _INDEXED: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
_FRAME = struct.Struct(">IIIIIHHBB")
_LENGTHS = {b"acTL": [8], b"fcTL": [_FRAME.size], b"PLTE": range(3, 3 * 256 + 1, 3)}
_UP_FILTER = 2
_CHUNK_SIZE = 1 << 20
_END = Chunk(b"IEND", b"")


def read(file: BinaryIO, max_pixels: int) -> Picture:
    file.seek(len(SIGNATURE))
    chunks, losses = _intact_chunks(file, max_pixels)
    if file.read(len(SIGNATURE)) == SIGNATURE:
        raise FileError("holds several PNG frames in a row; give it on standard input")
    _, _, depth, colour_type, *methods = HEADER.unpack(chunks[0].data)
    if depth not in _DEPTHS.get(colour_type, ()):
        raise FileError(f"damaged PNG file (there is no colour type {colour_type} of {depth} bits)")
    if methods not in ([0, 0, 0], [0, 0, 1]):
        raise FileError("damaged PNG file (its method of compression, filtering or interlacing is unknown)")
    last = {chunk.kind: chunk.data for chunk in chunks}
    if b"IDAT" not in last:
        raise FileError("damaged PNG file (it has no image data)")
    _check_lengths(chunks, colour_type)
    metadata, stale = read_metadata(chunks, (depth, colour_type))
    head = [chunks[0], *(Chunk(kind, last[kind]) for kind in (b"PLTE", b"tRNS") if kind in last)]
    if b"acTL" in last:
        picture = _read_animation(head, chunks, last[b"acTL"])
    else:
        picture = Picture.from_channels(_decode(head, [c.data for c in chunks if c.kind == b"IDAT"]), PNG)
    return replace(
        picture.losing(*losses, *stale),
        metadata=metadata,
        bits=depth if depth < 8 and picture.pixels.shape[-1] == 1 else None,
        palette=_palette(last)[:, : picture.pixels.shape[-1]] if colour_type == _INDEXED else None,
    )


def _intact_chunks(file: BinaryIO, max_pixels: int) -> tuple[list[Chunk], list[str]]:
    chunks, losses = [], []
    for chunk, stored in read_chunks(file, max_pixels):
        if chunk.checksum() == stored:
            chunks.append(chunk)
        elif chunk.is_critical or chunk.kind in (b"tRNS", b"acTL", b"fcTL", b"fdAT"):
            raise FileError(f"damaged PNG file (wrong checksum in chunk {chunk.kind.decode()})")
        else:
            losses.append(f"the damaged PNG chunk {chunk.kind.decode()}")
    return chunks, losses


def _check_lengths(chunks: Sequence[Chunk], colour_type: int) -> None:
    for kind, data in chunks:
        if kind in _LENGTHS and len(data) not in _LENGTHS[kind] and (kind != b"PLTE" or colour_type == _INDEXED):
            raise FileError(f"damaged PNG file (chunk {kind.decode()} has the wrong length)")


def _decode(head: Sequence[Chunk], data: Sequence[bytes], size: bytes | None = None) -> np.ndarray:
    """libpng gets only what makes the pixels, so that it has no metadata to object to."""
    header = Chunk(b"IHDR", size + head[0].data[8:]) if size else head[0]
    bare = [header, *head[1:], *(Chunk(b"IDAT", piece) for piece in data), _END]
    try:
        return np.atleast_3d(imagecodecs.png_decode(b"".join([SIGNATURE, *(chunk.packed() for chunk in bare)])))
    except (imagecodecs.PngError, UnicodeDecodeError) as error:  # libpng's message may be garbled on its way
        raise FileError("damaged PNG file (its image data cannot be decoded)") from error


def _palette(last: dict[bytes, bytes]) -> np.ndarray:
    colours = np.frombuffer(last[b"PLTE"], np.uint8).reshape(-1, 3)
    opacity = np.frombuffer(last.get(b"tRNS", b"").ljust(256, b"\xff"), np.uint8)
    return np.column_stack([colours, opacity[: len(colours)]])


def _read_animation(head: Sequence[Chunk], chunks: Sequence[Chunk], control: bytes) -> Picture:
    """Whole frames, as a viewer shows them."""
    n_frames, plays = struct.unpack(">II", control)
    frames: list[tuple[bytes, list[bytes]]] = []
    losses = []
    for kind, data in chunks:
        if kind == b"fcTL":
            frames.append((data, []))
        elif kind in (b"IDAT", b"fdAT") and frames:
            frames[-1][1].append(data[4:] if kind == b"fdAT" else data)
        elif kind == b"IDAT":
            losses = ["the still picture for viewers without animation"]
    if len(frames) != n_frames or not frames:
        raise FileError(f"damaged PNG file (it has {len(frames)} of its {n_frames} frames)")
    delays = [_FRAME.unpack(control)[5:7] for control, _ in frames]
    animation = Animation(tuple(1000 * top / (bottom or 100) for top, bottom in delays), plays)
    return replace(Picture.from_channels(_compose(head, frames), PNG), animation=animation).losing(*losses)


def _compose(head: Sequence[Chunk], frames: Sequence[tuple[bytes, list[bytes]]]) -> np.ndarray:
    full_width, full_height = HEADER.unpack(head[0].data)[:2]
    for number, (control, data) in enumerate(frames):
        _, width, height, left, top, _, _, disposal, blend = _FRAME.unpack(control)
        if left + width > full_width or top + height > full_height:
            raise FileError("damaged PNG file (a frame lies outside the picture)")
        patch = _decode(head, data, control[4:12])
        if number == 0:
            canvas = np.zeros((full_height, full_width, patch.shape[-1]), patch.dtype)
            shown = np.empty((len(frames), *canvas.shape), patch.dtype)
        region = canvas[top : top + height, left : left + width]
        before = region.copy()
        region[...] = _over(patch, region) if blend and patch.shape[-1] in (2, 4) else patch
        shown[number] = canvas
        if disposal:
            region[...] = before if disposal == 2 else 0
    return shown


def _over(front: np.ndarray, back: np.ndarray) -> np.ndarray:
    white = np.iinfo(front.dtype).max
    front_share = front[..., -1:] / white
    back_share = back[..., -1:] / white * (1 - front_share)
    cover = front_share + back_share
    mixed = (front * front_share + back * back_share) / np.where(cover > 0, cover, 1)
    mixed[..., -1:] = cover * white
    return np.where(front_share > 0, np.rint(mixed), back)


def write(picture: Picture, file: BinaryIO, quality: int | None) -> list[str]:
    pixels, tables = picture.pixels, []
    storage = (picture.bits or 8 * pixels.itemsize, _COLOUR_TYPES[pixels.shape[-1]])
    if indexed := index_again(picture):
        pixels, storage = indexed.indices, (indexed.bits, _INDEXED)
        tables = [Chunk(b"PLTE", indexed.palette[:, :3].tobytes())]
        tables += [Chunk(b"tRNS", indexed.palette[:, 3].tobytes())] if picture.alpha else []
    elif picture.bits:
        pixels = nearest_levels(pixels, picture.bits)
    new_palette = indexed and indexed.palette is not picture.palette
    extras, losses = metadata_chunks(picture.metadata, None if new_palette else storage)
    # The background colour refers to the palette; every other chunk may, or must, come before it.
    early = [chunk for chunk in extras if chunk.kind != b"bKGD"]
    late = [chunk for chunk in extras if chunk.kind == b"bKGD"]
    height, width = pixels.shape[-3:-1]
    header = Chunk(b"IHDR", HEADER.pack(width, height, *storage, 0, 0, 0))
    file.write(SIGNATURE)
    file.writelines(chunk.packed() for chunk in (header, *early, *tables, *late))
    file.writelines(chunk.packed() for chunk in _image_chunks(pixels, storage, picture.animation))
    file.write(_END.packed())
    return losses + [PALETTE_LOSS] * (picture.palette is not None and not indexed)


def _image_chunks(pixels: np.ndarray, storage: tuple[int, int], animation: Animation | None) -> Iterator[Chunk]:
    height, width = pixels.shape[-3:-1]
    sequence = count()
    if animation:
        yield Chunk(b"acTL", struct.pack(">II", len(animation.durations), animation.plays))
    for number, frame in enumerate(pixels.reshape(-1, *pixels.shape[-3:])):
        if animation:
            delay = _delay(animation.durations[number])
            yield Chunk(b"fcTL", _FRAME.pack(next(sequence), width, height, 0, 0, *delay, 0, 0))
        data = _compress(frame, *storage)
        for start in range(0, len(data), _CHUNK_SIZE):
            piece = data[start : start + _CHUNK_SIZE]
            yield Chunk(b"fdAT", next(sequence).to_bytes(4) + piece) if number else Chunk(b"IDAT", piece)


def _delay(milliseconds: float) -> tuple[int, int]:
    """Seconds as a fraction of two 16-bit numbers."""
    seconds = min(Fraction(milliseconds) / 1000, Fraction(65535))
    return seconds.limit_denominator(65535 // max(math.ceil(seconds), 1)).as_integer_ratio()


def _compress(frame: np.ndarray, depth: int, colour_type: int) -> bytes:
    rows = np.ascontiguousarray(frame, frame.dtype.newbyteorder(">")).reshape(len(frame), -1).view(np.uint8)
    if depth < 8:
        rows = pack_rows(rows, depth)
    filtered: Any = np.zeros((len(rows), 1 + rows.shape[1]), np.uint8)
    filtered[:, 1:] = rows
    if depth >= 8 and colour_type != _INDEXED:  # the difference of two indices means nothing
        filtered[1:, 0] = _UP_FILTER
        filtered[1:, 1:] -= rows[:-1]
    return bytes(imagecodecs.deflate_encode(filtered, 1))
