"""Times `count` and per-frame detection through Python and through C++, in small frames and large.

Run it with `./vinea python`. The two alternate, each in a new process, and time the call alone.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import DATA, FFMPEG, ROOT, measure_command

import vinea


def time_call(work: str, source: str, *arguments: str) -> None:
    """As calls.cc does."""
    calls = 1
    if work != "count":
        width, height, input_px, calls = map(int, arguments)
        frame = np.fromfile(source, np.uint8).reshape(height, width, 3)
        detector = vinea.Detector(input_px=input_px, masks=work == "masks")
        detector.detect(frame)
    start, cpu_start = time.perf_counter(), time.process_time()
    for _ in range(calls):
        if work != "count":
            detector.detect(frame)
        else:
            vinea.count(source, output=arguments[0], quiet=True)
    print((time.perf_counter() - start) / calls, (time.process_time() - cpu_start) / calls)


def compare_bindings(label: str, arguments: list[str | Path], repeats: int) -> None:
    programs: list[list[str | Path]] = [
        [ROOT / "build/release/bin/vinea-calls"],
        [sys.executable, __file__, "--call"],
    ]
    times = np.zeros((repeats, 2, 2))
    for repeat in range(repeats):
        for side in (repeat % 2, 1 - repeat % 2):
            times[repeat, side] = measure_command([*programs[side], *arguments]).output.split()
    clock, cpu = np.median(times[:, 1] / times[:, 0], axis=0)
    milliseconds = 1000 * statistics.median(times[:, 0, 0])
    print(f"| {label} | {milliseconds:,.1f} | {clock:.3f} | {cpu:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path, default=DATA / "clips" / "wine-row" / "video.mp4")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--call", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        return time_call(*options.call)
    build = "source scripts/activate.sh && cmake --build --preset release --target vinea-calls"
    subprocess.run(["bash", "-c", build], cwd=ROOT, stdout=sys.stderr, check=True)

    print("| Call | C++, ms | Python / C++ | The same in CPU time |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for width, height, input_px, frames, calls in (
            (320, 180, 240, 100, 200),
            (3840, 2160, 640, 20, 30),
        ):
            video, frame = Path(directory, f"{width}.mp4"), Path(directory, f"{width}.raw")
            scaled = [*FFMPEG, "-i", options.video, "-s", f"{width}x{height}", "-frames:v"]
            subprocess.run([*scaled, str(frames), "-c:v", "mpeg4", "-q:v", "4", video], check=True)
            subprocess.run([*scaled, "1", "-pix_fmt", "bgr24", "-f", "rawvideo", frame], check=True)
            size = f"{width}×{height}"
            count: list[str | Path] = ["count", video, Path(directory, "count")]
            compare_bindings(f"`count`, {frames} frames of {size}", count, options.repeats)
            for work, label, call_count in (
                ("detect", "Detecting", calls),
                ("masks", "Detecting with masks", calls // 10),
            ):
                numbers = map(str, (width, height, input_px, call_count))
                compare_bindings(
                    f"{label} in a frame of {size}", [work, frame, *numbers], options.repeats
                )


if __name__ == "__main__":
    main()
