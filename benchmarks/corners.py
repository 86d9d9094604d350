"""The parts of speed.py that have no peer: small and large inputs, and the causal mode."""

import itertools
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from timing import FFMPEG, Run, compare_timings, decode, vinea

from vinea import Tracker

H264 = ["-c:v", "libopenh264", "-b:v"]


def link_images(files: list[Path], count: int, directory: Path) -> Path:
    """A directory of `count` images."""
    directory.mkdir()
    for number, file in enumerate(itertools.islice(itertools.cycle(files), count)):
        (directory / f"{number}.jpg").symlink_to(file)
    return directory


def ffmpeg(*arguments: object) -> None:
    subprocess.run([*FFMPEG, *map(str, arguments)], check=True)


def time_images(files: list[Path], out: Path) -> None:
    large = out / "large.jpg"
    ffmpeg("-i", files[0], "-s", "4032x3024", "-q:v", 2, large)
    directories = {f"{n} of 3 MP": link_images(files, n, out / str(n)) for n in (1, 100, 1000)}
    directories["100 of 12 MP"] = link_images([large], 100, out / "large")
    detect = partial(vinea, "detect", "-o", out / "found")
    compare_timings(
        "Detecting in photos", {name: partial(detect, at) for name, at in directories.items()}, 1
    )


def time_videos(source: Path, out: Path) -> None:
    programs: dict[str, Callable[[], Run]] = {}
    for size, seconds, rate in (("1280x720", 10, "10M"), ("3840x2160", 3, "60M")):
        video = out / f"{size}.mp4"
        ffmpeg("-t", seconds, "-i", source, "-vf", "framerate=60", "-s", size, *H264, rate, video)
        programs[f"Counting {seconds} s of {size}"] = partial(
            vinea, "count", video, "-o", out / "n"
        )
        programs[f"Decoding {seconds} s of {size}"] = partial(decode, video)
    compare_timings("At 60 frames a second", programs, 1)


def time_crowds(clip: Path, out: Path) -> None:
    """The clip's ground-truth boxes, and the same in a frame that shows the clip 30 times."""
    ground_truth = np.loadtxt(clip / "gt.txt", delimiter=",")
    programs: dict[str, Callable[[], Run]] = {}
    for columns, tile_rows in ((1, 1), (6, 5)):
        video, boxes = out / f"{columns}.mp4", out / f"{columns}.txt"
        tiles = columns * tile_rows
        size = np.array([1920 // columns, 1080 // tile_rows])
        tiling = f"scale={size[0]}:{size[1]},fps={10 * tiles}:round=down,tile={columns}x{tile_rows}"
        ffmpeg("-i", clip / "video.mp4", "-vf", tiling, *H264, "8M", video)
        scaled = ground_truth[:, 2:6] * np.tile(size / [1280, 720], 2)
        rows = [
            [frame, -1, *(box[:2] + size * index), *box[2:], 1]
            for index in itertools.product(range(columns), range(tile_rows))
            for frame, box in zip(ground_truth[:, 0], scaled, strict=True)
        ]
        np.savetxt(boxes, rows, "%g", ",")
        name = f"{len(rows) / ground_truth[:, 0].max():.0f} bunches in a frame"
        programs[name] = partial(vinea, "count", video, "--detections", boxes, "-o", out / "n")
    compare_timings("Counting 10 s of 1920x1080", programs, 1)


def time_online(video: Path) -> None:
    """A clip of 1280x720, played forward and in reverse five times at 30 frames a second."""
    raw = subprocess.check_output(
        [*FFMPEG, "-i", video, "-pix_fmt", "bgr24", "-f", "rawvideo", "-"]
    )
    frames = list(np.frombuffer(raw, np.uint8).reshape(-1, 720, 1280, 3))
    tracker = Tracker()
    times = []
    for number, frame in enumerate(5 * (frames + frames[::-1])):
        start = time.perf_counter()
        tracker.add(frame, number / 30)
        times.append(1000 * (time.perf_counter() - start))
    median = np.median(times)
    even = np.mean(np.array(times) <= 2 * median)
    print(
        f"\nThe causal mode: {1000 / np.mean(times):.0f} frames a second, "
        f"a median of {median:.1f} ms, and {even:.1%} of {len(times)} within twice that"
    )
