import html
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import ksvd_denoise
from tests.cli.pictures import load, noisy, png_frames, save, scene, tree, with_noise

CLEAN = scene().round().astype(np.uint8)


def test_scores_are_those_of_the_written_file(ksvd):
    ran = ksvd(save("in.png"), "out.png", "--reference", save("clean.png", CLEAN), "--json", "-")
    [record] = ran.records
    assert (record["input"], record["output"]) == ("in.png", "out.png")
    assert record["seconds"] > 0 and record["sigma"] == pytest.approx(15, rel=0.15)
    assert record["psnr"] == pytest.approx(peak_signal_noise_ratio(CLEAN, load("out.png")))
    assert record["ssim"] == pytest.approx(structural_similarity(CLEAN, load("out.png")))
    assert record["psnr_before"] == pytest.approx(peak_signal_noise_ratio(CLEAN, noisy()))
    assert ran.says_only(f"{record['psnr']:.2f} dB", "SSIM")


def test_json_is_strict_for_identical_pictures(ksvd):
    [record] = ksvd(save("in.png"), "out.png", "--reference", "in.png", "--sigma", 0, "--json", "-").records
    assert (record["psnr"], record["ssim"]) == (None, 1)


def test_a_wild_sample_in_the_input_still_gives_scores(ksvd):
    wild = CLEAN.astype(np.float32)
    wild[30, 30] = -3e38
    ran = ksvd(save("in.npy", wild), "out.npy", "--sigma", 0, "--reference", save("clean.png", CLEAN), "--json", "-")
    assert 0.9 < ran.records[0]["ssim_before"] < 1


def test_references_are_found_by_name_and_a_bad_one_fails_its_file_alone(ksvd):
    for name in "abcd":
        save(f"in/{name}.png")
    save("clean/a.png", CLEAN), save("clean/b.tif", CLEAN), save("clean/c.png", CLEAN[:9])
    ran = ksvd("in", "out", "--reference", "clean", "--json", "-", status=1)
    a, b, c, d = sorted(ran.records, key=lambda record: record["input"])
    assert a["psnr"] == b["psnr"] > 30
    assert "shape" in c["error"] and "no such file" in d["error"]
    assert sorted(tree("out")) == ["a.png", "b.png"]
    assert f"mean PSNR {a['psnr']:.2f} dB" in ran.err


def test_a_reference_is_cropped_and_turned_like_the_picture(ksvd):
    exif = Image.Exif()
    exif[274] = 6
    save("in.png", noisy(40, 64), exif=exif), save("upright.png", np.rot90(noisy(40, 64), -1))
    options = ["--reference", "upright.png", "--crop", "3,5,20,30", "--sigma", 0, "--json", "-"]
    assert ksvd("in.png", "out.png", *options).records[0]["ssim"] == 1


def test_simulate_follows_the_protocol_of_papers(ksvd):
    [record] = ksvd(save("clean.png", CLEAN), "out.png", "--simulate", 25, "--json", "-").records
    expected = ksvd_denoise.denoise(with_noise(CLEAN, 25, np.float32), 25).clip(0, 255)
    assert record["sigma"] == 25
    assert record["psnr"] == pytest.approx(peak_signal_noise_ratio(CLEAN, expected, data_range=255), abs=0.01)
    np.testing.assert_allclose(load("out.png"), expected, atol=0.51)
    [blind] = ksvd("clean.png", "blind.png", "--simulate", 25, "--sigma", "auto", "--json", "-").records
    assert blind["noise"] and blind["sigma"] == pytest.approx(25, rel=0.15)


def test_the_residual_is_exact_as_floats_and_else_drawn_about_grey(ksvd):
    save("in.png", noisy(channels=3))
    ksvd("in.png", "out.png", "--residual", "exact.tif")
    np.testing.assert_array_equal(load("out.png") + load("exact.tif"), load("in.png"))
    [record] = ksvd("in.png", "again.png", "--residual", "drawn.png", "--json", "-").records
    drawn = (128 + record["residual_gain"] * load("exact.tif")).clip(0, 255)
    np.testing.assert_allclose(load("drawn.png"), drawn, atol=0.51)


def test_a_residual_that_cannot_be_written_is_refused_first(ksvd):
    save("in.npy", np.stack([noisy()] * 2))
    assert ksvd("in.npy", "out.npy", "--residual", "r.jpg", status=1).says_only("r.jpg", "stack")
    assert list(tree()) == ["in.npy"]


def test_the_report_of_one_picture_is_one_page(ksvd):
    ran = ksvd(save("in.png", CLEAN), "out.png", "--simulate", 20, "--report", "r.html", "--json", "-")
    assert sorted(tree()) == ["in.png", "out.png", "r.html"]
    page = Path("r.html").read_text(encoding="utf-8")
    assert all(word in page for word in ("in.png", "balanced", f"{ran.records[0]['psnr']:.2f} dB"))


def links_on(page):
    found = re.findall(r'<a [^>]*href="([^"]+)"', page.read_text(encoding="utf-8"))
    return [(page.parent / unquote(link)).resolve() for link in found]


def test_the_report_of_a_folder_links_to_a_page_for_each_file(ksvd):
    save("in/a #1.png"), save("in/sub/b.png")
    Path("in/bad.png").write_text("?")
    index = Path("see/report.html")
    ksvd(Path("in").absolute(), Path("out").absolute(), "-r", "--report", index, status=1)
    assert not any(Path.cwd().name.encode() in page for page in tree("see").values()), "no local folders"
    pages = links_on(index)
    assert [page.name for page in pages] == ["a #1.png.html", "b.png.html"]
    assert [links_on(page) for page in pages] == [[index.resolve()]] * 2
    assert "bad.png" in index.read_text(encoding="utf-8")

    index.unlink(), Path("out/sub/b.png").unlink()
    ksvd("in", "out", "-r", "--report", index, "--skip-existing", status=1)
    assert links_on(index) == pages


@pytest.mark.parametrize("preset", ["balanced", "classic"])
@pytest.mark.parametrize("source", ["in/grey.png", "in/colour.png", "in/stack.npy", "in"])
def test_a_saved_dictionary_reproduces_its_run(ksvd, source, preset):
    save("in/grey.png"), save("in/colour.png", noisy(channels=3))
    save("in/stack.npy", np.stack([noisy(), noisy(seed=1).T]))
    options = ["--preset", preset, "--iterations", 2]
    ksvd(source, "first/", *options, "--save-dictionary", "d.npz")
    ksvd(source, "second/", *options, "--dictionary", "d.npz")
    ksvd(source, "shared/", *options, "--shared-dictionary")
    assert tree("first") == tree("second") == tree("shared")


def test_a_saved_dictionary_reproduces_a_stream(ksvd):
    frames = b"".join(save("f.png", noisy(seed=seed)).read_bytes() for seed in range(3))
    first = ksvd("-", "-", "--save-dictionary", "d.npz", stdin=frames).out
    assert len(png_frames(first)) == 3
    assert ksvd("-", "-", "--dictionary", "d.npz", stdin=frames).out == first != ksvd("-", "-", stdin=frames).out


def test_a_dictionary_is_really_used_and_its_size_is_binding(ksvd):
    ksvd(save("in.png"), "small.png", "--atoms", 8, "--patch-size", 5, "--save-dictionary", "d.npz", "--atlas", "a.png")
    ksvd("in.png", "plain.png")
    ksvd("in.png", "reused.png", "--dictionary", "d.npz", "--atlas", "b.png")
    files = tree()
    assert files["small.png"] == files["reused.png"] != files["plain.png"]
    assert files["a.png"] == files["b.png"] and load("a.png").std() > 20
    assert ksvd("in.png", "x.png", "--dictionary", "d.npz", "--atoms", 9, status=2).says_only("--atoms", "d.npz")


def test_no_dictionary_to_save_is_said(ksvd):
    assert (
        "d.npz: not written" in ksvd(save("in.png"), "o.png", "--sigma", 0, "--save-dictionary", "d.npz", status=1).err
    )


def test_a_shared_dictionary_of_bad_files_alone(ksvd):
    Path("a.png").write_text("?")
    assert "not an image" in ksvd(".", "out", "--shared-dictionary", status=1).err


@pytest.mark.parametrize("extension", ["jpg", "webp", "avif", "gif"])
@pytest.mark.parametrize("channels", [None, 3])
def test_scores_are_those_of_a_compressed_file(ksvd, extension, channels):
    exif, clean = Image.Exif(), scene(40, 64, channels).round().astype(np.uint8)
    exif[274] = 6  # which some formats keep, and others apply
    save("in.png", with_noise(clean), exif=exif), save("clean.png", clean, exif=exif)
    [record] = ksvd("in.png", f"out.{extension}", "--quality", 15, "--reference", "clean.png", "--json", "-").records
    with Image.open(f"out.{extension}") as saved:
        shown = np.array(ImageOps.exif_transpose(saved).convert("RGB" if channels else "L"))
    assert record["psnr"] == pytest.approx(peak_signal_noise_ratio(np.rot90(clean, -1), shown), abs=0.05)


def test_16_bits_are_scored_in_their_own_units_after_compression(ksvd):
    save("in.png", noisy().astype(np.uint16) * 257)
    options = ["--quality", 15, "--reference", save("clean.png", CLEAN), "--json", "-"]
    [record] = ksvd("in.png", "out.jpg", *options).records
    assert record["psnr"] == pytest.approx(peak_signal_noise_ratio(CLEAN, load("out.jpg")), abs=0.01)


def test_a_page_says_where_it_cannot_show_the_compressed_file(ksvd):
    ksvd(save("in.npy", noisy() / 1000), "out.jpg", "--depth", 8, "--report", "r.html")
    assert "After, not yet saved in JPEG" in Path("r.html").read_text(encoding="utf-8")


def test_the_current_folder_is_refused_as_a_report(ksvd):
    save("in/a.png")
    assert ksvd("in", "out", "--report", ".", status=2).says_only("is a folder", "--report")


def test_a_resumed_run_continues_its_own_index_and_replaces_no_other_file(ksvd):
    for name in "abcd":
        save(f"{name}.png")
    options = ["out", "--sigma", 0, "--skip-existing", "--report"]
    ksvd("a.png", "b.png", *options, "index.html"), ksvd("c.png", "d.png", *options, "index.html")
    assert [page.name for page in links_on(Path("index.html"))] == [f"{name}.png.html" for name in "abcd"]
    Path("mine.html").write_text("mine")
    assert "mine.html exists, and is kept" in ksvd("a.png", "b.png", *options, "mine.html").err
    assert Path("mine.html").read_text() == "mine"


def offered_command(page):
    return html.unescape(re.search(r'data-command="([^"]*)"', Path(page).read_text(encoding="utf-8"))[1])


@pytest.mark.parametrize("name", ["a b.png", "$(touch x)`touch x`;'\"\\*&!.png", "-f.png", "~写真.png"])
def test_a_shell_reads_the_offered_command_as_it_is_meant(ksvd, program, name):
    options = ["--sigma", "5%", "--separate-channels", "--preset", "fast", "--seed", "0"]
    ksvd(save(f"in/{name}").absolute(), "out.png", *options, "--threads", 1, "--json", "log", "--report", "r.html")
    script = offered_command("r.html").replace("ksvd-denoise", r"printf '%s\n'", 1)
    *words, path = subprocess.check_output([program("sh"), "-c", script], text=True).splitlines()
    assert words == options and Path(path) == Path(name) and not path.startswith("-")


def test_a_name_that_a_page_cannot_show_is_left_out_of_the_command(ksvd):
    ksvd(save("two\nlines.png"), "out.png", "--sigma", 0, "--report", "r.html")
    assert offered_command("r.html") == "ksvd-denoise --sigma 0 INPUT"


def test_the_page_of_a_frame_offers_a_command_for_that_file_alone(ksvd):
    save("in/1.png"), save("in/2.png", noisy(seed=1))
    ksvd("in", "out", "--sequence", "--shared-dictionary", "--report", "r.html")
    assert offered_command("r_files/2.png.html") == "ksvd-denoise 2.png"
    assert "Learned from the start of the sequence" in Path("r_files/2.png.html").read_text(encoding="utf-8")


def test_the_noise_map_of_photons_follows_brightness_in_the_slice_that_it_names(ksvd, rng):
    counts = rng.poisson(np.linspace(25, 900, 256), (3, 2, 128, 256)).astype(np.uint16)
    ksvd(save("in.npy", counts), "out.npy", "--axes", "ZCYX", "--preset", "fast", "--report", "r.html")
    maps = re.findall(r"Sigma in ([^<]+).*?</span> ([\d.]+)", Path("r.html").read_text(encoding="utf-8"))
    assert [place for place, _ in maps] == ["channel 1, Z 2 of 3", "channel 2, Z 2 of 3"]
    assert [float(top) for _, top in maps] == pytest.approx([30, 30], rel=0.1)
