"""Small videos, made and examined by the ffmpeg and ffprobe programs."""

import json
from pathlib import Path

import numpy as np

from tests.cli.pictures import scene, with_noise
from tests.files.helpers import run

WIDTH, HEIGHT, N_FRAMES = 96, 64, 6
QUICK = ("--preset", "fast")
COPY = ("--sigma", 0)
PATTERN = f"-f lavfi -i testsrc2=s={WIDTH}x{HEIGHT}:r=25:d=0.4"
TONE = "-f lavfi -i sine=d=0.4"
SUBTITLES = "1\n00:00:00,100 --> 00:00:00,300\nHéllo <i>you</i>\n\n"


class Ffmpeg:
    def __init__(self, program):
        self.command, self._probe = [program("ffmpeg"), "-v", "error"], [program("ffprobe"), "-v", "error"]

    def make(self, name, arguments, input=None):
        run(*self.command, *arguments.split(), name, input=input)
        return Path(name)

    def extract(self, name, arguments):
        return run(*self.command, "-noautorotate", "-i", name, *arguments.split(), "-")

    def samples(self, name, arguments=""):
        return self.extract(name, f"-map 0:v:0 -fps_mode passthrough -f rawvideo {arguments}")

    def probe(self, name, arguments="-show_streams"):
        return json.loads(run(*self._probe, "-of", "json", *arguments.split(), name))

    def frames(self, name):
        return self.probe(name, "-select_streams v:0 -show_frames")["frames"]

    def times(self, name):
        return [float(frame["best_effort_timestamp_time"]) for frame in self.frames(name)]


def clean_planes():
    """Of yuv420p, as (frames, samples)."""

    def frame(shift):
        luma = np.roll(scene(HEIGHT, WIDTH), shift, 1)
        return np.concatenate([luma.ravel(), luma[::2, ::2].ravel(), 255 - luma[::2, ::2].ravel()])

    return np.stack([frame(shift) for shift in range(N_FRAMES)])


def noisy_y4m(tags="C420jpeg"):
    header = f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F30000:1001 Ip A1:1 {tags}\n".encode()
    return header + b"".join(b"FRAME\n" + frame.tobytes() for frame in with_noise(clean_planes()))
