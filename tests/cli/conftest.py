"""Two ways to run the command in an empty folder: in this process, which is quick, and in one of its own."""

import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from ksvd_denoise.cli.command import run

ROOT = Path(__file__).parents[2]


class Ran(NamedTuple):
    status: int
    out: bytes
    err: str

    @property
    def records(self):
        return [json.loads(line, parse_constant=pytest.fail) for line in self.out.splitlines()]

    def says_only(self, *words):
        """Whether standard error is one line that holds all the words."""
        return len(self.err.splitlines()) == 1 and all(word in self.err for word in words)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)


@pytest.fixture
def ksvd(capfdbinary, monkeypatch):
    """Runs the command here, and checks its exit status."""

    def call(*arguments, status=0, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        capfdbinary.readouterr()
        found = run([str(argument) for argument in arguments])
        out, err = capfdbinary.readouterr()
        lines = [line for line in err.decode().splitlines(keepends=True) if not line.startswith("Compiling")]
        assert found == status, err.decode()
        return Ran(found, out, "".join(lines))

    return call


@pytest.fixture
def command():
    return [sys.executable, "-m", "ksvd_denoise"]


@pytest.fixture
def start():
    """Starts a process with its three streams piped. It does not outlive the test."""
    processes = []

    def popen(arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen([str(argument) for argument in arguments], **pipes | options))
        return processes[-1]

    yield popen
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def wait_until():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.002)

    return wait
