"""--sequence: a folder's files as the frames of one sequence."""

from collections import deque
from pathlib import Path

import numpy as np
import pytest

from ksvd_denoise.cli.run import lockstep, sequence
from tests.cli.pictures import load, noisy, rms, save, scene, tree
from tests.cli.videos import noisy_y4m

COPY = ("--sequence", "--sigma", 0)
AHEAD = 3


def numbered(number, side=8):
    return np.full((side, side), number, np.uint8)


@pytest.fixture
def sequences(monkeypatch):
    """The first pixel of each frame of each sequence that the engine is given. It is made to read ahead."""
    seen, engine = [], lockstep.denoise_sequence

    def reading_ahead(frames, *arguments, **options):
        numbers, held = [], deque()
        seen.append(numbers)

        def delayed():
            for frame in frames:
                numbers.append(frame.array.flat[0])
                held.append(frame)
                if len(held) > AHEAD:
                    yield held.popleft()
            yield from held

        return engine(delayed(), *arguments, **options)

    monkeypatch.setattr(lockstep, "denoise_sequence", reading_ahead)
    return seen


def test_each_file_is_denoised_and_keeps_its_own_metadata(ksvd):
    for number in range(4):
        save(f"in/{number}.tif", noisy(seed=number), description=f"frame {number}")
        save(f"clean/{number}.tif", np.uint8(scene()))
    sides = ("--reference", "clean", "--residual", "rest", "--json", "-")
    records = ksvd("in", "out", "--sequence", "--preset", "fast", *sides).records
    assert [record["input"] for record in records] == [str(Path(f"in/{number}.tif")) for number in range(4)]
    for number, record in enumerate(records):
        out = load(f"out/{number}.tif")
        assert rms(out, scene()) < 6 and record["psnr"] > record["psnr_before"] + 7
        assert f"frame {number}".encode() in tree("out")[f"{number}.tif"]
        np.testing.assert_array_equal(out + load(f"rest/{number}.tif"), noisy(seed=number))


def test_the_order_is_natural_and_each_result_finds_its_file(ksvd, sequences):
    names = ["a2.png", "A3.png", "a09.png", "a10.png", "a10b.png", "a100.png", "b1.png"]
    for number, name in enumerate(names):
        save(f"in/{name}", numbered(number))
    ksvd("in", "out", *COPY)
    assert sequences == [list(range(7))] == [[load(f"out/{name}")[0, 0] for name in names]]


def test_each_folder_and_each_size_is_a_sequence(ksvd, sequences):
    for number, (name, side) in enumerate({"a": 8, "z": 8, "m/1": 8, "m/2": 9, "m/3": 9}.items()):
        save(f"in/{name}.png", numbered(number, side))
    err = ksvd("-r", "in", "out", *COPY).err
    assert sequences == [[0, 1], [2], [3, 4]] and err.count("a new sequence begins") == 1


def test_a_bad_file_is_named_and_left_out(ksvd, sequences):
    for number in range(4):
        save(f"in/{number}.png", numbered(number))
    Path("in/1.png").write_text("?")
    err = ksvd("in", "out", *COPY, status=1).err
    assert sequences == [[0, 2, 3]] and "1.png: not an image" in err and "3 files denoised" in err


def test_a_sequence_that_the_engine_fails_on_is_named_and_the_others_go_on(ksvd, monkeypatch):
    def short_of_memory(frames, request, *arguments, **options):
        for frame in frames:
            if frame.array[0, 0] == 1:
                raise MemoryError
            yield from engine([frame], request, *arguments, **options)

    engine = lockstep.denoise_sequence
    monkeypatch.setattr(lockstep, "denoise_sequence", short_of_memory)
    for number, name in enumerate(["a/0", "a/1", "a/2", "b/3"]):
        save(f"in/{name}.png", numbered(number))
    err = ksvd("-r", "in", "out", *COPY, status=1).err
    assert sorted(tree("out")) == ["a/0.png", "b/3.png"]
    assert "1.png: not enough memory" in err and "2.png: not enough memory" in err and "2 failed" in err


def test_each_frame_gets_simulated_noise_of_its_own_and_the_same_when_resumed(ksvd):
    for number in range(3):
        save(f"in/{number}.npy", np.zeros((8, 8), np.float32))
    for _ in range(2):
        ksvd("in", "out", *COPY, "--simulate", 5, "--skip-existing")
        for number, seed in enumerate([0, [0, 1], [0, 2]]):
            expected = np.random.default_rng(seed).normal(0, 5, (8, 8))
            np.testing.assert_allclose(load(f"out/{number}.npy"), expected, atol=1e-5)
        Path("out/2.npy").unlink()


def test_a_resumed_run_reads_its_neighbours_and_replaces_nothing(ksvd, sequences):
    for number in range(12):
        save(f"in/{number}.png", numbered(number))
        if number < 10:
            save(f"out/{number}.png", numbered(99))
    assert "2 files denoised" in ksvd("in", "out", *COPY, "--skip-existing").err
    assert sequences == [list(range(2, 12))]
    assert [load(f"out/{number}.png")[0, 0] for number in range(12)] == [99] * 10 + [10, 11]


def test_a_file_is_read_only_when_the_engine_asks_for_it(ksvd, monkeypatch):
    def one_by_one(frames, *arguments, **options):
        for count, frame in enumerate(frames):
            assert len(tree("out")) == count == len(read) - 1
            yield from engine([frame], *arguments, **options)

    engine, loader, read = lockstep.denoise_sequence, sequence.load, []
    monkeypatch.setattr(lockstep, "denoise_sequence", one_by_one)
    monkeypatch.setattr(sequence, "load", lambda *arguments: read.append(1) or loader(*arguments))
    for number in range(5):
        save(f"in/{number}.png", numbered(number))
    assert "5 files denoised" in ksvd("in", "out", *COPY).err


def test_the_planes_of_a_video_stay_together_when_the_engine_reads_ahead(ksvd, sequences):
    stream = noisy_y4m("C420jpeg XYSCSS=420JPEG")
    assert ksvd("-", "-", "--sigma", 0, stdin=stream).out == stream and len(sequences) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["in/a.png", "b.png"], "takes a folder"), (["in", "out", "--scheduler", "x"], "together")]
)
def test_wrong_usage(ksvd, arguments, cause):
    save("in/a.png")
    assert ksvd(*arguments, "--sequence", status=2).says_only(cause)
