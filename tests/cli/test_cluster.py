"""A real scheduler and real workers, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.conftest import ROOT
from tests.cli.pictures import noisy, save, tree
from tests.cli.terminal import Terminal

distributed = pytest.importorskip("distributed")


class Cluster:
    def __init__(self, home, **variables):
        self.home, self.processes, self.variables = home, [], variables
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        self.client = distributed.Client(scheduler_file=home / "scheduler.json", set_as_default=False)
        self.address = self.client.scheduler.address

    def add_worker(self, threads, options=("--no-nanny",)):
        return self._start("worker", self.address, "--nthreads", str(threads), *options)

    def _start(self, *arguments):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.processes.append(
            subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *loopback],
                cwd=self.home,  # not the command's
                env=os.environ | {"PYTHONPATH": str(ROOT)} | self.variables,
                stderr=subprocess.DEVNULL,
            )
        )
        return self.processes[-1]

    def close(self):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.add_worker(threads=2)
        cluster.client.wait_for_workers(1, timeout=120)
        yield cluster
    finally:
        cluster.close()


def fill(count, side=64):
    for number in range(count):
        save(f"in/{number:02}.png", noisy(side, side, 3 if number % 2 else None, seed=number))


def test_workers_find_a_mask_that_is_named_from_the_folder_of_the_command(ksvd, cluster):
    fill(1)
    save("mask.png", (noisy() > 200).astype("uint8"))
    for output, more in (("here", []), ("there", ["--scheduler", cluster.address])):
        ksvd("in", output, "--mask", "mask.png", "--sigma", 0, *more)
    assert tree("there") == tree("here") != tree("in")


@pytest.mark.parametrize("options", [[], ["--shared-dictionary", "--sigma", "6%", "--format", "tif"]])
def test_the_files_of_a_local_run_and_a_bad_one_stops_nothing(ksvd, cluster, options):
    fill(5)
    Path("in/bad.png").write_text("?")

    def run(place, *more):
        sides = ["--residual", f"{place}/removed", "--atlas", f"{place}/atoms.png", "--json", "-"]
        return ksvd("in", f"{place}/out", *sides, *options, *more, status=1)

    here, there = run("here"), run("there", "--scheduler", cluster.address)
    assert len(tree("here")) == 11
    assert tree("there") == tree("here")
    assert there.err.splitlines()[0] == here.err.splitlines()[0]
    assert there.err.splitlines()[1].startswith("5 files denoised")
    assert {(line["input"], line["sigma"]) for line in there.records} == {
        (line["input"], line["sigma"]) for line in here.records
    }

    min(Path("there/out").iterdir()).unlink()
    assert "4 skipped" in run("there", "--scheduler", cluster.address, "--skip-existing").err
    assert tree("there") == tree("here")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_the_same_bars(cluster, command, start):
    fill(4, side=256)
    terminal = Terminal(start, [*command, "in", "out", "--scheduler", cluster.address])
    assert terminal.finish() == 0, terminal.text
    assert "of 4 files" in terminal.text and ".png " in terminal.text
    assert "4 files denoised" in terminal.text


def test_a_killed_worker_loses_nothing(ksvd, cluster, command, start, wait_until):
    fill(16, side=128)
    doomed = cluster.add_worker(threads=1)
    cluster.client.wait_for_workers(2, timeout=120)
    [address] = [address for address, threads in cluster.client.nthreads().items() if threads == 1]
    process = start([*command, "in", "there", "--scheduler", cluster.address, "--json", "-"])
    wait_until(lambda: cluster.client.processing()[address])
    doomed.kill()
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert sorted(Path(json.loads(line)["input"]).name for line in out.splitlines()) == sorted(tree("in"))
    ksvd("in", "here")
    assert tree("there") == tree("here")


DEADLY = """
import os, threading, time
from ksvd_denoise.cli.run import cluster
from ksvd_denoise.cli.run.job import run_job

begun = threading.Event()

def die_on_the_first_file(job, *others):
    if job.title == "00.png":
        begun.set()
        time.sleep(0.5)
        os._exit(1)
    if begun.wait(0.3):  # it is still at work when the other kills the process
        time.sleep(60)
    return run_job(job, *others)

cluster.run_job = die_on_the_first_file
"""


def test_files_that_die_with_another_are_tried_alone(ksvd, tmp_path_factory):
    fill(3)
    home = tmp_path_factory.mktemp("deadly")
    (home / "deadly.py").write_text(DEADLY)
    cluster = Cluster(home, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0")
    try:
        cluster.add_worker(3, ("--nanny", "--preload", "deadly.py"))
        err = ksvd("in", "out", "--scheduler", cluster.address, status=1).err
    finally:
        cluster.close()
    assert "Workers died on 3 files" in err and "00.png: every worker" in err
    assert sorted(tree("out")) == ["01.png", "02.png"], err


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a name that differs from process to process")
@pytest.mark.parametrize("has_older_output", [False, True])
def test_an_output_folder_that_is_not_shared(ksvd, cluster, has_older_output):
    fill(1)
    if has_older_output:
        save("private/00.png")
    err = ksvd("in", "/proc/self/cwd/private", "-f", "--scheduler", cluster.address, status=1).err
    assert "must be shared" in err and "0 files denoised" in err
    assert (cluster.home / "private" / "00.png").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_takes_the_work_off_the_cluster(cluster, command, start, wait_until):
    fill(40, side=128)
    process = start([*command, "in", "out", "--scheduler", cluster.address])
    wait_until(Path("out").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    wait_until(lambda: not any(cluster.client.processing().values()))
    assert len(list(Path("out").glob("*.png"))) < 40


def test_a_scheduler_that_dies_is_named(command, start, tmp_path_factory):
    fill(1)
    cluster = Cluster(tmp_path_factory.mktemp("doomed"))
    try:
        process = start([*command, "in", "out", "--scheduler", cluster.address])
        assert b"no workers" in process.stderr.readline()
    finally:
        cluster.close()
    err = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 1
    assert "connection was lost" in err and len(err.splitlines()) == 1, err


@pytest.mark.parametrize("listening", [False, True])
def test_a_scheduler_that_does_not_answer(ksvd, monkeypatch, listening):
    monkeypatch.setattr("ksvd_denoise.cli.run.cluster.CONNECT_SECONDS", 0.3)
    fill(1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert ksvd("in", "out", "--scheduler", address, status=1).says_only(address, "no Dask scheduler answered")


def test_without_the_extra(ksvd, monkeypatch):
    fill(1)
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "ksvd_denoise.cli.run.cluster", raising=False)
    assert ksvd("in", "out", "--scheduler", "unused://", status=2).says_only("pip install", "cluster")


@pytest.mark.parametrize(
    ("names", "cause"), [("- -", "pipes"), ("in in -f", "in place"), ("in out", "not a scheduler's address")]
)
def test_what_a_cluster_cannot_do(ksvd, names, cause):
    fill(1)
    assert ksvd(*names.split(), "--scheduler", "unused://", status=2).says_only("--scheduler", cause)
