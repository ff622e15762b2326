"""Our own parsers, on valid input that is damaged at random, and on input that is made to measure."""

from functools import cache
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fuzz.targets import TARGETS
from ksvd_denoise.files.codecs.containers import box, boxes, riff_chunk, riff_chunks
from ksvd_denoise.files.codecs.png_chunks import SIGNATURE
from ksvd_denoise.files.errors import UnforeseenError
from ksvd_denoise.files.metadata import ifd
from ksvd_denoise.files.metadata.exif import Exif
from ksvd_denoise.files.reading import read

EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4)), max_size=3)
PARTS = st.lists(st.tuples(st.binary(min_size=4, max_size=4), st.binary(max_size=9)), max_size=4)


@cache
def seeds_of(name):
    return TARGETS[name].seeds()


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=200)
@given(choice=st.integers(0, 20), edits=EDITS)
def test_damaged_input_is_refused_or_survives_a_round_trip(name, choice, edits):
    data = bytearray(seeds_of(name)[choice % len(seeds_of(name))])
    for place, length, replacement in edits:
        start = int(place * len(data))
        data[start : start + length] = replacement
    TARGETS[name].check(bytes(data))


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("png", "codecs.png._decode"),
        ("frames", "codecs.pnm.read_raster"),
        ("exif", "metadata.ifd.Reader._field"),
        ("containers", "codecs.avif._associations"),
        ("video", "video.completeness._read_number"),
    ],
)
def test_a_target_fails_if_its_reader_is_broken(name, step, monkeypatch):
    seeds = seeds_of(name)
    monkeypatch.setattr(f"ksvd_denoise.files.{step}", lambda *_: [][0])
    with pytest.raises((IndexError, UnforeseenError)):
        for seed in seeds:
            TARGETS[name].check(seed)


def test_a_reader_that_stumbles_says_nothing_of_python(monkeypatch):
    data = SIGNATURE + seeds_of("png")[0]
    monkeypatch.setattr("ksvd_denoise.files.codecs.png._decode", lambda *_: [][0])
    with pytest.raises(UnforeseenError, match=r"^damaged or unsupported PNG file$"):
        read(data)


@given(PARTS)
def test_chunks_and_boxes_come_back(parts):
    assert list(riff_chunks(b"".join(riff_chunk(*part) for part in parts))) == parts
    assert list(boxes(b"".join(box(*part) for part in parts))) == parts


def test_a_box_may_have_a_long_size_or_run_to_the_end():
    data = b"\0\0\0\1long" + (18).to_bytes(8) + b"ab" + b"\0\0\0\0lastxyz"
    assert list(boxes(data)) == [(b"long", b"ab"), (b"last", b"xyz")]


@given(
    st.sampled_from("<>"),
    st.dictionaries(st.integers(60000, 60020), st.lists(st.integers(0, 65535), min_size=2, max_size=5), min_size=1),
)
def test_pillow_reads_the_directories_that_we_pack(order, values):
    layout = ifd.Layout(order)
    fields = {tag: layout.field(ifd.SHORT, *numbers) for tag, numbers in values.items()}
    theirs = Image.Exif()
    theirs.load(Exif({**fields, ifd.EXIF: fields}, layout).block())
    expected = {tag: tuple(numbers) for tag, numbers in values.items()}
    assert {tag: theirs[tag] for tag in values} == theirs.get_ifd(ifd.EXIF) == expected


def test_a_maker_note_keeps_its_offset():
    note = ifd.Field(ifd.UNDEFINED, b"counts from the header", offset=301)
    block = Exif({271: ifd.Field(ifd.ASCII, b"maker\0"), ifd.EXIF: {ifd.MAKER_NOTE: note}}, ifd.Layout()).block()
    assert block.index(note.data) == 301


def test_overlapping_values_do_not_multiply_a_file():
    layout, count = ifd.Layout(), 1000
    table = b"".join(layout.entry.pack(tag, ifd.BYTE, 10000, layout.offset.pack(8 + tag)) for tag in range(count))
    data = bytes(8) + layout.length.pack(count) + table
    fields = ifd.Reader(BytesIO(data), layout).directory(8)
    assert 0 < sum(len(field.data) for field in fields.values()) <= 2 * len(data)
