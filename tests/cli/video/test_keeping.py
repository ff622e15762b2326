"""What a video keeps, as ffmpeg writes it and ffprobe reads it."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from tests.cli.pictures import rms, save, tree
from tests.cli.videos import COPY, HEIGHT, PATTERN, SUBTITLES, TONE, WIDTH, clean_planes, noisy_y4m

HD = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv"
LOOK = ("pix_fmt", "color_range", "color_space", "color_primaries", "color_transfer", "r_frame_rate", "width", "height")


@pytest.fixture
def movie(ffmpeg):
    """As from a camera, and with subtitles and a chapter."""
    Path("s.srt").write_text(SUBTITLES, encoding="utf-8")
    Path("c.txt").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=3\ntitle=One\n")
    more = "-map_chapters 3 -c:s mov_text -metadata title=Tïtle -metadata:s:a language=fra"
    ffmpeg.make("flat.mp4", f"{PATTERN} {TONE} -i s.srt -i c.txt -vf setsar=4/3 {HD} {more}")
    return ffmpeg.make("in.mp4", "-i flat.mp4 -map 0:v -map 0:a -map 0:s -c copy -metadata:s:v rotate=90")


@pytest.mark.parametrize("extension", ["mp4", "mov", "mkv", "webm"])
def test_ffprobe_finds_everything_kept(ksvd, ffmpeg, movie, extension):
    target = f"out.{extension}"
    err = ksvd(movie, target, *COPY, "--quiet").err
    assert err == "warning: in.mp4: not kept: the exact sound (WebM cannot hold aac)\n" * (extension == "webm")
    before, after = (ffmpeg.probe(name, "-show_streams -show_format -show_chapters") for name in (movie, target))
    video, sound, *_ = after["streams"]
    assert [video[key] for key in LOOK] == [before["streams"][0][key] for key in LOOK]
    assert video["sample_aspect_ratio"] == "4:3" and video["side_data_list"][0]["rotation"] == 90
    assert sound["tags"]["language"] == "fra" and after["format"]["tags"]["title"] == "Tïtle"
    assert [chapter["tags"]["title"] for chapter in after["chapters"]] == ["One"]
    assert ffmpeg.times(target) == pytest.approx(ffmpeg.times(movie), abs=0.001)
    assert ffmpeg.extract(target, "-copyts -f srt").decode().replace("\r", "") == SUBTITLES
    from_zero = "-copyts -af atrim=start=0 -f s16le -ar 44100"
    old, new = (np.frombuffer(ffmpeg.extract(name, from_zero), "<i2") for name in (movie, target))
    # Matroska rounds times to milliseconds.
    error = min(rms(new[shift : shift + 8000], old[44:8044]) for shift in range(88))
    assert error <= (0.1 * old.std() if extension == "webm" else 0)


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
def test_uneven_times_and_a_late_start_are_kept(ksvd, ffmpeg, extension):
    uneven = "-vf settb=1/1000,setpts=200+N*N*7+N*30 -fps_mode passthrough -enc_time_base 1/1000"
    source = ffmpeg.make(f"in.{extension}", f"{PATTERN} {uneven}")
    ksvd(source, f"out.{extension}", *COPY)
    assert ffmpeg.times(f"out.{extension}") == ffmpeg.times(source)
    assert len(set(np.diff(ffmpeg.times(source)).round(3))) == 9
    assert "the uneven timing" in ksvd(source, "out.y4m", *COPY).err


@pytest.mark.parametrize(
    ("source", "coding", "target"),
    [
        ("in.mp4", "-pix_fmt yuv420p", "out.mp4"),
        ("in.mp4", "-pix_fmt yuvj420p", "out.mp4"),
        ("in.mp4", "-pix_fmt yuvj422p", "out.mkv"),
        ("in.mp4", "-pix_fmt yuvj420p", "out.webm"),
        ("in.mp4", "-pix_fmt yuvj420p", "out.y4m"),
        ("in.mp4", "-pix_fmt yuv422p10le", "out.mov"),
        ("in.mp4", "-c:v libx264rgb", "out.mp4"),
        ("in.mov", "-c:v rawvideo -pix_fmt uyvy422", "out.webm"),
        ("in.mov", "-c:v png -pix_fmt rgba", "out.mkv"),
        ("in.mkv", "-c:v ffv1 -pix_fmt gray16le", "out.mkv"),
        ("in.mkv", "-c:v ffv1 -pix_fmt yuv444p12le", "out.mp4"),
        ("in.mkv", "-c:v ffv1 -vf scale=95:63", "out.mkv"),
        ("in.y4m", "-strict -1 -pix_fmt yuv420p10le", "out.y4m"),
    ],
)
def test_planes_and_depth_come_through_bit_for_bit(ksvd, ffmpeg, source, coding, target):
    ffmpeg.make(source, f"{PATTERN} {coding}")
    assert ksvd(source, target, *COPY, "--quality", 100, "--quiet").err == ""
    packed = {"uyvy422": "-pix_fmt uyvy422", "rgba": "-pix_fmt rgba"}.get(coding.split()[-1], "")
    assert ffmpeg.samples(target, packed) == ffmpeg.samples(source, packed)
    assert (ffmpeg.probe(target)["streams"][0].get("color_range") == "pc") or "yuvj" not in coding


@pytest.mark.parametrize(
    ("name", "coding"),
    [
        ("v.mp4", "-c:v libx264"),
        ("v.mp4", "-c:v libx265 -x265-params log-level=none"),
        ("v.mov", "-c:v prores_ks"),
        ("v.webm", "-c:v libvpx-vp9"),
        ("v.mkv", "-c:v libaom-av1 -cpu-used 8"),
        ("v.mkv", "-c:v ffv1"),
    ],
)
def test_the_codec_stays_and_loses_nothing_that_shows(ksvd, ffmpeg, name, coding):
    raw = np.rint(clean_planes()).astype(np.uint8).tobytes()
    source = ffmpeg.make(name, f"-f rawvideo -pix_fmt yuv420p -s {WIDTH}x{HEIGHT} -i - {coding}", raw)
    assert ksvd(source, "out/", *COPY, "--quiet").err == ""
    before, after = (ffmpeg.probe(path)["streams"][0] for path in (source, f"out/{name}"))
    assert (after["codec_name"], after["pix_fmt"]) == (before["codec_name"], before["pix_fmt"])
    old, new = (np.frombuffer(ffmpeg.samples(it, "-pix_fmt yuv444p"), np.uint8) for it in (source, f"out/{name}"))
    assert rms(new, old) < 1.5  # over 44 dB


def test_quality_trades_size(ksvd):
    sizes = [
        len(ksvd("-", "-", *COPY, "--format", "mp4", "--quality", it, stdin=noisy_y4m()).out) for it in (30, 70, 99)
    ]
    assert sizes[0] < sizes[1] < sizes[2]


@pytest.mark.parametrize("target", ["out.mkv", "out.mp4", "out.webm"])
def test_hdr_keeps_its_mastering(ksvd, ffmpeg, target):
    display = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=1000,400"
    tags = "-pix_fmt yuv420p10le -color_trc smpte2084 -color_primaries bt2020 -colorspace bt2020nc"
    source = ffmpeg.make("in.mkv", f"{PATTERN} {tags} -c:v libx265 -x265-params log-level=none:{display}")
    assert ksvd(source, target, *COPY, "--quiet").err == ""
    before, after = (ffmpeg.frames(name)[0] for name in (source, target))
    assert [after[key] for key in LOOK[:5]] == [before[key] for key in LOOK[:5]]
    said = {key: value for data in after["side_data_list"] for key, value in data.items()}
    values = [float(Fraction(said[key])) for key in ("red_x", "green_y", "max_luminance", "min_luminance")]
    assert values == pytest.approx([0.68, 0.69, 1000, 0.005], rel=0.01) and said["max_average"] == 400


def test_a_trimmed_video_is_not_taken_for_a_damaged_one(ksvd, ffmpeg):
    ffmpeg.make("whole.mp4", "-f lavfi -i testsrc2=s=160x96:r=25:d=4 -g 25 -x264-params open-gop=1")
    ksvd(ffmpeg.make("in.mp4", "-ss 1.3 -i whole.mp4 -c copy"), "out.mp4", *COPY, "--quality", 100)
    assert ffmpeg.samples("out.mp4") == ffmpeg.samples("in.mp4")


def test_prores_4444_stays_prores_and_names_its_lost_bits(ksvd, ffmpeg):
    source = ffmpeg.make("in.mov", f"{PATTERN} -c:v prores_ks -pix_fmt yuva444p10le")
    assert "not kept: the depth" in ksvd(source, "out.mov", *COPY).err
    assert ffmpeg.probe("out.mov")["streams"][0]["profile"] == "4444"


def test_interlacing_is_kept(ksvd, ffmpeg):
    ksvd(ffmpeg.make("in.mp4", f"{PATTERN} -vf setfield=bff -flags +ildct"), "out.mp4", *COPY)
    assert {(it["interlaced_frame"], it["top_field_first"]) for it in ffmpeg.frames("out.mp4")} == {(1, 0)}


def test_webm_keeps_its_alpha(ksvd, ffmpeg):
    fading = "-vf format=yuva420p,geq=lum=p(X\\,Y):cb=128:cr=128:a=2*X"
    ksvd(ffmpeg.make("in.webm", f"{PATTERN} {fading} -c:v libvpx-vp9 -lossless 1"), "out.mkv", *COPY, "--quality", 100)
    alpha = np.frombuffer(ffmpeg.samples("out.mkv", "-vf alphaextract"), np.uint8).reshape(-1, WIDTH)
    assert (alpha == 2 * np.arange(WIDTH)).all()


def test_what_the_output_cannot_hold_is_named(ksvd, ffmpeg, movie):
    err = ksvd(movie, "out.y4m", *COPY).err
    assert all(loss in err for loss in ("colour tags", "rotation", "sound", "subtitles", "chapters", "the tags"))
    source = ffmpeg.make("in.mkv", f"{PATTERN} {TONE} -attach s.srt -metadata:s:t mimetype=text/plain")
    assert "the exact sound (MP4 cannot hold vorbis); the attachments" in ksvd(source, "out.mp4", *COPY).err
    assert "not kept" not in ksvd(source, "out.mkv", *COPY).err and "Héllo".encode() in tree()["out.mkv"]


def test_a_cover_and_a_second_video_are_copied(ksvd, ffmpeg):
    save("cover.png")
    streams = "-map 0 -map 0 -map 1 -c:v:2 copy -disposition:v:2 attached_pic"
    source = ffmpeg.make("in.mp4", f"{PATTERN} -i cover.png {streams}")
    assert "only its first video" in ksvd(source, "out.mp4", *COPY).err
    for stream in (1, 2):
        assert len({ffmpeg.extract(name, f"-map 0:{stream} -f md5") for name in (source, "out.mp4")}) == 1
    assert "the cover picture" in ksvd(source, "out.mkv", *COPY).err


def test_strip_keeps_the_look_and_the_languages(ksvd, ffmpeg, movie):
    ksvd(movie, "out.mp4", *COPY, "--strip")
    video, sound, _ = ffmpeg.probe("out.mp4")["streams"]
    assert "Tïtle".encode() not in tree()["out.mp4"] and sound["tags"]["language"] == "fra"
    assert video["side_data_list"][0]["rotation"] == 90 and video["color_space"] == "bt709"
