"""Which files are read, where they go, and that none is ever lost."""

import os
import threading
from pathlib import Path

import numpy as np
import pytest

from ksvd_denoise.cli.plan import clashes
from ksvd_denoise.cli.run import resources, steps
from tests.cli.pictures import load, noisy, save, tree

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes or names that Windows forbids")


def folder_of(count, name="in", **shape):
    for number in range(count):
        save(f"{name}/{number}.png", noisy(seed=number, **shape))
    return name


def test_a_tree_with_rubbish_and_a_bad_file(ksvd):
    good = save("in/a.png").read_bytes()
    save("in/sub/deep/b.tif")
    save("in/.thumbnails/c.png")
    for name, data in {"notes.json": b"{}", ".DS_Store": b"\0\0", "._a.png": b"\0\5", "cut.png": good[:900]}.items():
        Path("in", name).write_bytes(data)
    error, summary = ksvd("in", "out", "-r", status=1).err.splitlines()
    assert sorted(tree("out")) == ["a.png", "sub/deep/b.tif"]
    assert error.startswith(f"error: {Path('in/cut.png')}: ")
    assert summary.startswith("2 files denoised") and summary.endswith("1 failed")
    ksvd("in", "flat", status=1)
    assert list(tree("flat")) == ["a.png"]


@pytest.mark.parametrize("name", ["IMG.JPG", "a b.png", "写真\u3000一.png", "[red]x.png", "really-png.jpg", "plain"])
def test_files_are_read_by_content_and_named_as_they_are(ksvd, name):
    save("x.jpg" if name == "IMG.JPG" else "x.png").rename(name)
    assert ksvd(name, "out/").says_only(str(Path("out", name)))
    assert load(Path("out", name)).shape == (64, 64)


@posix
def test_a_name_cannot_command_the_terminal(ksvd):
    name = "a\x1b[31m\nb.png"
    ran = ksvd(save(name), "out/", "--json", "-")
    assert ran.says_only(r"a\x1b[31m\nb.png")
    assert ran.records[0]["input"] == name


@posix
def test_a_name_that_is_not_utf_8(ksvd):
    try:
        name = save(os.fsdecode(b"caf\xe9.png")).name
    except OSError:
        pytest.skip("this file system refuses such names")
    assert ksvd(name, "out/", "--json", "-", "--report", "r.html").records[0]["input"] == name
    ksvd(".", "all", "--report", "all.html")
    assert list(tree("out")) == list(tree("all")) == [name]


def test_bad_inputs_get_one_line_each(ksvd):
    Path("text.png").write_text("hello")
    Path("empty").mkdir()
    save("shot.tif").rename("shot.NEF")
    causes = {
        "text.png": "not an image",
        "missing.png": "no such file",
        "shot.NEF": "camera RAW",
        "http://localhost/a.png": "never a URL",
    }
    for name, cause in causes.items():
        assert ksvd(name, "out.png", status=1).says_only(name, cause)
    assert ksvd("empty", "out", status=1).says_only("empty", "no images")
    assert ksvd("*.gif", "out", status=1).says_only("*.gif", "no file matches")
    ksvd("missing.png", save("a.png"), "out", status=1)
    assert list(tree("out")) == ["a.png"]


def test_wildcards_that_the_shell_left(ksvd):
    for name in ("[x]/a.png", "[x]/b.png", "[x]/c.jpg"):
        save(name)
    ksvd("[x]/*.png", "[x]/a.png", "out")
    assert sorted(tree("out")) == ["a.png", "b.png"]


@pytest.mark.parametrize("source", ["in", "in/0.png"])
@pytest.mark.parametrize("output", ["new/folder", "new/folder/"])
def test_the_output_folder_is_created(ksvd, source, output):
    folder_of(1)
    ksvd(source, output)
    assert list(tree("new")) == ["folder/0.png"]


def test_an_output_folder_inside_the_input_is_not_read_back(ksvd):
    folder_of(1)
    for _ in range(2):
        ksvd("in", "in/clean", "-r", "-f", "--residual", "in/removed", "--atlas", "in/atoms.png")
    assert sorted(tree("in")) == ["0.png", "atoms.png", "clean/0.png", "removed/0.png"]


def test_subfolders_are_found_on_a_drive_that_numbers_no_files(ksvd, monkeypatch):
    def unnumbered(path, **options):
        mode, _, *rest = real(path, **options)
        return os.stat_result((mode, 0, *rest))

    save("in/deep/a.png")
    save("in/clean/old.png")
    real = Path.stat
    monkeypatch.setattr(Path, "stat", unnumbered)
    [line] = ksvd("-r", "in", "in/clean", "--dry-run").out.decode().splitlines()
    assert line.endswith(str(Path("in/clean/deep/a.png")))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("a.png b.png", "b.png exists --force"),
        ("a.png a.png", "a.png exists --force"),
        ("a.png b.png a.jpg", "a.jpg folder"),
        ("a.png b.png new.png", "new.png folder"),
        ("a.png b.png -", "folder"),
        ("- out/", "pipe"),
        (". .", "exist --force"),
        ("a.png a.jpg out --format png -f", "a.png a.jpg both"),
        ("a.png sub/a.png out -f", "both"),
        ("a.jpg . --format png -f --reference a.png", "a.png is an input"),
        ("a.png o.png --residual b.png", "b.png exists"),
        ("a.png o.png --json b.png", "b.png exists"),
        ("a.png o.png --report b.png", "b.png exists"),
        ("a.png o.png --atlas b.png", "b.png exists"),
        ("a.png o.png --save-dictionary b.png", "b.png exists"),
        ("a.png o.png -f --residual a.png", "input residual"),
        ("a.png o.png -f --json sub/../a.png", "input --json"),
        ("a.png o.png -f --atlas o.png", "both --atlas"),
        ("a.png b.png -f --reference b.png", "input"),
        ("a.png - --json -", "standard output"),
        ("a.png o.png --report sub", "sub folder"),
        ("a.png b.png/o.png", "b.png is a file"),
        ("a.png b.png out --json out", "folder --json"),
        ("a.png b.png out --report -", "--report file"),
        ("a.png b.png out --residual r.png", "--residual folder"),
    ],
)
def test_a_clash_is_reported_before_any_work(ksvd, arguments, words):
    for name in ("a.png", "b.png", "a.jpg", "sub/a.png"):
        save(name)
    before = tree()
    ran = ksvd(*arguments.split(), status=2)
    assert ran.says_only(*words.split())
    assert tree() == before
    assert not Path("out").exists()


@posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_to_an_input_is_that_input(ksvd, link):
    link(save("a.png"), "link.png")
    assert ksvd("a.png", "o.png", "-f", "--residual", "link.png", status=2).says_only("is an input")


def test_a_folder_that_cannot_be_written_is_named_first(ksvd, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # modes would not stop root
    assert ksvd(save("a.png"), "out/", status=2).says_only("no permission")


def test_names_that_differ_in_case_clash_only_where_case_is_ignored(ksvd, monkeypatch):
    names = [save("one/a.png"), save("two/A.png")]
    ignored = Path("ONE").exists()
    ksvd(*names, "out", status=2 if ignored else 0)
    assert len(tree("out")) == (0 if ignored else 2)
    monkeypatch.setattr(clashes, "_ignores_case", lambda _: True)
    assert ksvd(*names, "card", status=2).says_only("case")


@posix
def test_force_replaces_in_place_with_ordinary_permissions(ksvd):
    ksvd(save("a.png"), "new.png")
    assert Path("new.png").stat().st_mode == Path("a.png").stat().st_mode
    ksvd("a.png", "a.png", "--force")
    assert tree() == dict.fromkeys(("a.png", "new.png"), Path("new.png").read_bytes())


def test_a_dry_run_prints_the_plan_and_writes_nothing(ksvd):
    folder_of(2)
    save("out/1.tif")
    before = tree()
    lines = ksvd("in", "out", "--format", "tif", "--skip-existing", "--dry-run").out.decode().splitlines()
    assert [line.replace(os.sep, "/") for line in lines] == ["in/0.png -> out/0.tif", "in/1.png -> out/1.tif (skipped)"]
    assert b"(exists)" in ksvd("in", "out", "--format", "tif", "--dry-run", status=2).out
    assert tree() == before


def test_skip_existing_resumes(ksvd):
    options = [folder_of(3), "out", "--shared-dictionary", "--json", "log", "--skip-existing"]
    ksvd(*options)
    whole = tree("out")
    Path("out/0.png").write_bytes(b"kept")
    Path("out/1.png").unlink()
    assert "2 skipped" in ksvd(*options).err
    assert tree("out") == whole | {"0.png": b"kept"}
    assert len(Path("log").read_text().splitlines()) == 4
    assert ksvd("in/0.png", "out/0.png", "--skip-existing").says_only("skipped")


@pytest.mark.parametrize("options", [[], ["--sigma", 15, "--preset", "classic", "--iterations", 2]])
def test_the_same_bytes_on_any_threads_alone_or_in_a_folder(ksvd, options):
    folder_of(5, height=90, width=70, channels=3)
    for threads in (1, 4):
        ksvd("in", f"folder{threads}", "--threads", threads, *options)
        ksvd("in/2.png", f"{threads}.png", "--threads", threads, *options)
        assert Path(f"{threads}.png").read_bytes() == tree("folder1")["2.png"]
    assert tree("folder1") == tree("folder4")


def test_a_wrong_sigma_is_said_once_for_a_folder(ksvd):
    first, others, _ = ksvd(folder_of(3), "out", "--sigma", 1).err.splitlines()
    assert "--sigma is 1," in first and "2 other files" in others


@pytest.fixture
def calls(monkeypatch):
    """For each call of the engine: its threads, and how many calls were then running."""

    real, running, seen = steps.run_on_threads, [], []

    def watched(request, threads, *others):
        running.append(None)
        threading.Event().wait(0.1)
        seen.append((threads, len(running)))
        outcome = real(request, threads, *others)
        running.pop()
        return outcome

    monkeypatch.setattr(steps, "run_on_threads", watched)
    return seen


def test_small_files_run_side_by_side_on_a_thread_each(ksvd, calls):
    ksvd(folder_of(6), "out", "--threads", 3)
    assert {threads for threads, _ in calls} == {1}
    assert max(at_once for _, at_once in calls) == 3


def test_large_files_take_all_threads_in_turn(ksvd, calls, monkeypatch):
    monkeypatch.setattr(resources, "SMALL_SAMPLES", 100)
    ksvd(folder_of(3), "out", "--threads", 3)
    assert calls == [(3, 1)] * 3


def test_no_file_is_read_while_memory_is_full(ksvd, calls, monkeypatch):
    monkeypatch.setattr(resources, "MOST_BYTES_HELD", 100)
    ksvd(folder_of(3), "out", "--threads", 3)
    assert calls == [(1, 1)] * 3


def test_an_unforeseen_fault_in_one_file_does_not_stop_the_rest(ksvd, monkeypatch):

    real = steps.run_on_threads

    def short_of_memory(request, *arguments, **options):
        if np.array_equal(request.image.array, noisy(seed=1)):
            raise MemoryError
        return real(request, *arguments, **options)

    monkeypatch.setattr(steps, "run_on_threads", short_of_memory)
    assert "1.png: not enough memory" in ksvd(folder_of(3), "out", status=1).err
    assert sorted(tree("out")) == ["0.png", "2.png"]
