"""Video files through the command, as ffmpeg writes them and ffprobe reads them."""

import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from ksvd_denoise.cli.command import run
from tests.cli.pictures import rms, save, scene, tree, with_noise
from tests.cli.videos import HEIGHT, N_FRAMES, PATTERN, SUBTITLES, TONE, WIDTH, Ffmpeg, clean_planes, noisy_y4m

QUICK = ("--preset", "fast")
COPY = ("--sigma", 0)
HD = "-colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv"
LOOK = ("pix_fmt", "color_range", "color_space", "color_primaries", "color_transfer", "r_frame_rate", "width", "height")
LUMA = WIDTH * HEIGHT


@pytest.fixture
def ffmpeg(program):
    return Ffmpeg(program)


@pytest.fixture
def movie(ffmpeg):
    """As from a camera, and with subtitles and a chapter."""
    Path("s.srt").write_text(SUBTITLES, encoding="utf-8")
    Path("c.txt").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=3\ntitle=One\n")
    more = "-map_chapters 3 -c:s mov_text -metadata title=Tïtle -metadata:s:a language=fra"
    ffmpeg.make("flat.mp4", f"{PATTERN} {TONE} -i s.srt -i c.txt -vf setsar=4/3 {HD} {more}")
    return ffmpeg.make("in.mp4", "-i flat.mp4 -map 0:v -map 0:a -map 0:s -c copy -metadata:s:v rotate=90")


def planes_of(ffmpeg, name):
    return np.frombuffer(ffmpeg.samples(name), np.uint8).reshape(N_FRAMES, -1)


@pytest.mark.parametrize("target", ["out.mp4", "out.webm", "out.y4m"])
def test_every_plane_is_denoised(ksvd, ffmpeg, target):
    Path("in.y4m").write_bytes(noisy_y4m())
    [record] = ksvd("in.y4m", target, *QUICK, "--json", "-").records
    assert (record["width"], record["slices"], record["sigma"]) == (WIDTH, N_FRAMES, pytest.approx(15, rel=0.15))
    found, clean = planes_of(ffmpeg, target), clean_planes()
    assert rms(found[:, :LUMA], clean[:, :LUMA]) < 6 and rms(found[:, LUMA:], clean[:, LUMA:]) < 8


def test_deep_rgb_is_denoised_in_its_own_units(ksvd, ffmpeg):
    clean = np.stack([scene(channels=3) * 257] * 3)
    raw = with_noise(clean, 0.06 * 65535, "<u2").tobytes()
    ffmpeg.make("in.mkv", "-f rawvideo -pix_fmt rgb48le -s 64x64 -i - -c:v ffv1", raw)
    ksvd("in.mkv", "out.mkv", "--sigma", "6%", *QUICK)
    found = np.frombuffer(ffmpeg.samples("out.mkv", "-pix_fmt rgb48le"), "<u2").reshape(clean.shape)
    assert rms(found, clean) < 6 * 257 and np.count_nonzero(found % 257) > found.size / 2


def test_chroma_scales_what_the_chroma_planes_lose(ksvd, ffmpeg):
    ksvd("-", "out.y4m", "--sigma", 15, "--chroma", 0, *QUICK, stdin=noisy_y4m())
    found, before = planes_of(ffmpeg, "out.y4m"), with_noise(clean_planes())
    assert rms(found[:, LUMA:], before[:, LUMA:]) < 0.5 and rms(found[:, :LUMA], before[:, :LUMA]) > 12


def test_frames_one_by_one_are_as_pictures(ksvd, ffmpeg):
    ksvd("-", "out.y4m", "--sigma", 15, "--axes", "IYX", *QUICK, stdin=noisy_y4m())
    ksvd(save("last.npy", with_noise(clean_planes())[-1, :LUMA].reshape(HEIGHT, WIDTH)), "o.npy", "--sigma", 15, *QUICK)
    np.testing.assert_array_equal(planes_of(ffmpeg, "out.y4m")[-1, :LUMA], np.load("o.npy").ravel())


def test_a_saved_dictionary_reproduces_the_video_on_any_threads(ksvd):
    first = ksvd("-", "-", *QUICK, "--format", "mkv", "--save-dictionary", "d.npz", "--threads", 1, stdin=noisy_y4m())
    again = ksvd("-", "-", *QUICK, "--format", "mkv", "--dictionary", "d.npz", "--threads", 3, stdin=noisy_y4m())
    assert first.out == again.out


@pytest.mark.parametrize("n_blank", [0, 1])
def test_a_saved_dictionary_reproduces_frames_that_are_denoised_one_by_one(ksvd, n_blank):
    header, frames = noisy_y4m().split(b"\n", 1)
    stream = header + b"\n" + (b"FRAME\n" + b"\x80" * (LUMA * 3 // 2)) * n_blank + frames
    first, again = (
        ksvd("-", "-", *QUICK, "--axes", "IYX", option, "d.npz", stdin=stream)
        for option in ("--save-dictionary", "--dictionary")
    )
    assert first.out == again.out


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


def test_y4m_goes_through_pipes_with_its_header(ksvd):
    stream = noisy_y4m("C420mpeg2 XYSCSS=420MPEG2 XCOLORRANGE=FULL")
    assert ksvd("-", "-", *COPY, stdin=stream).out == stream


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
def test_a_pipe_on_either_side_gives_the_bytes_of_file_to_file(ksvd, ffmpeg, extension):
    source = ffmpeg.make(f"in.{extension}", f"{PATTERN} {TONE}")
    ksvd(source, f"out.{extension}", *COPY)
    assert ksvd("-", "-", *COPY, stdin=source.read_bytes()).out == tree()[f"out.{extension}"]


def test_the_pipeline_of_the_manual(ksvd, ffmpeg):
    stream = ffmpeg.extract(ffmpeg.make("in.avi", PATTERN), "-vf bwdif -f yuv4mpegpipe")
    ksvd("-", "out.mkv", *COPY, stdin=stream)
    assert ffmpeg.times("out.mkv") == pytest.approx(np.arange(20) / 50)


def test_a_reader_that_closes_early(command, start):
    Path("in.y4m").write_bytes(noisy_y4m() + 20 * noisy_y4m().partition(b"\n")[2])
    process = start([*command, "in.y4m", "-", *COPY])
    assert process.stdout.read(9) == b"YUV4MPEG2"
    process.stdout.close()
    assert process.wait() == 1
    [line] = process.stderr.read().decode().splitlines()
    assert "closed the pipe" in line


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("format", ["y4m", "mp4"])
def test_a_full_disk(ksvd, format):
    assert ksvd("-", "/dev/full", *COPY, "--format", format, stdin=noisy_y4m(), status=1).says_only("no space left")


def test_a_video_is_taken_only_when_it_is_named(ksvd, ffmpeg):
    Path("in").mkdir()
    ffmpeg.make("in/a.mp4", PATTERN)
    assert ksvd("in", "out", status=1).err.startswith("error: in: no images in this folder (a video is taken only")
    save("in/b.png")
    assert "1 other file passed over" in ksvd("in", "out", *COPY).err and list(tree("out")) == ["b.png"]
    ksvd("in/*", "both", *COPY)
    assert sorted(tree("both")) == ["a.mp4", "b.png"]


@pytest.mark.parametrize(
    ("name", "coding"),
    [
        ("in.mp4", TONE),
        ("in.mp4", "-movflags faststart"),
        ("in.mp4", "-movflags frag_keyframe+empty_moov"),
        ("in.mkv", TONE),
        ("in.webm", "-live 1"),
        ("in.y4m", ""),
    ],
)
def test_a_cut_or_a_missing_run_is_refused_or_harmless(capfd, ffmpeg, rng, name, coding):
    data = ffmpeg.make(name, f"{PATTERN} {coding}").read_bytes()
    arguments = [name, "out.y4m", "--sigma", "0", "--quiet"]
    assert run(arguments) == 0
    intact, n_refused = Path("out.y4m").read_bytes(), 0
    for place in rng.integers(1, len(data) - 200, 12):
        for damaged in (data[:place], data[:place] + data[place + 101 :]):
            Path("out.y4m").unlink(missing_ok=True)
            Path(name).write_bytes(damaged)
            capfd.readouterr()
            if run(arguments) == 0:
                assert Path("out.y4m").read_bytes() == intact
            else:
                [line] = capfd.readouterr().err.splitlines()
                assert "unexpected" not in line and list(tree()) == [name]
                n_refused += 1
    assert n_refused > 20


@pytest.mark.parametrize(
    ("name", "coding"),
    [("in.mp4", ""), ("in.mp4", "-c:v mpeg4"), ("in.mkv", "-c:v ffv1"), ("in.mkv", "-write_crc32 0")],
)
def test_frames_that_the_decoder_would_patch_up_are_refused(ksvd, ffmpeg, name, coding):
    data = ffmpeg.make(name, f"{PATTERN} {coding}").read_bytes()
    Path(name).write_bytes(data[: len(data) // 2] + bytes(200) + data[len(data) // 2 + 200 :])
    assert ksvd(name, "out.mkv", *COPY, status=1).says_only("damaged") and list(tree()) == [name]


@pytest.mark.parametrize(
    ("name", "made", "arguments", "cause"),
    [
        ("in.mp4", PATTERN, "out.tif", "a video cannot be written as TIFF"),
        ("in.mp4", PATTERN, "out.mp4 --crop 0,0,8,8", "--crop is not for a video"),
        ("in.mp4", PATTERN, "out.mp4 --axes ZYX", "--axes must be TYX"),
        ("in.mp4", PATTERN, "out.mp4 --max-pixels 1000", "over the limit of 1,000"),
        ("in.mp4", TONE, "out.mp4", "holds no video"),
        ("in.png", f"{PATTERN} -frames 1", "out.mp4", "MP4 is written only from a video"),
        ("in.avi", PATTERN, "out.mp4", "AVI is not supported: put it into MKV"),
        ("in.ts", PATTERN, "out.mp4", "MPEG-TS is not supported"),
        ("in.mkv", f"{PATTERN} -c:v ffv1 -pix_fmt gray16le", "out.mp4", "cannot hold gray16le video"),
        ("in.y4m", f"{PATTERN} -vf scale=95:63", "out.mov", "95x63 pixels; use MKV"),
        ("in.mov", f"{PATTERN} -c:v png -pix_fmt pal8", "out.mov", "pal8 is not supported"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_no_output(ksvd, ffmpeg, name, made, arguments, cause):
    assert ksvd(ffmpeg.make(name, made), *arguments.split(), status=1).says_only(cause) and list(tree()) == [name]


def test_without_the_extra_the_line_names_it(ksvd, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert ksvd("-", "-", stdin=noisy_y4m(), status=1).says_only("needs the extra 'video'")


@pytest.mark.skipif(sys.platform != "linux", reason="counts memory in Linux's units")
def test_ten_times_the_frames_take_no_more_memory(command, ffmpeg):
    def peak(n_frames):
        source = ffmpeg.make(f"{n_frames}.mp4", f"-f lavfi -i color=s=480x360 -frames {n_frames} -preset ultrafast")
        script = "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:])\n"
        script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        arguments = [*command, source, os.devnull, "--format", "y4m", "--sigma", "0"]
        return int(subprocess.check_output([sys.executable, "-c", script, *arguments])) * 1024

    assert peak(1000) - peak(100) < 50 * 480 * 360 * 1.5
