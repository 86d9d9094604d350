"""Counts a short and a long video, and compares their times and peak memory.

Both are one clip over and over, copied without encoding. So each round starts with a cut, and
passes the same bunches again.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import DATA, ROOT, measure_command


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", nargs="?", type=Path, default=DATA / "clips/wine-row/video.mp4")
    parser.add_argument("--minutes", nargs="+", type=float, default=[6, 60])
    parser.add_argument("--threads", default="2")
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bin/vinea")
    arguments = parser.parse_args()
    runs = []
    for minutes in arguments.minutes:
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as directory:
            video = Path(directory, "long.mp4")
            loop = ["-stream_loop", "-1", "-i", arguments.clip, "-t", str(60 * minutes)]
            subprocess.run(["ffmpeg", "-v", "error", *loop, "-c", "copy", video], check=True)
            options = ["-o", directory, "--threads", arguments.threads, "--quiet"]
            runs.append(run := measure_command([arguments.program, "count", video, *options]))
            summary = json.loads(Path(directory, "summary.json").read_bytes())
        print(
            f"{minutes:g} minutes: {summary['frames']} frames, {summary['count']} bunches, "
            f"{run.seconds:.0f} s, {run.peak_mb:.0f} MB",
            flush=True,
        )
    length = arguments.minutes[-1] / arguments.minutes[0]
    ratio = runs[-1].seconds / runs[0].seconds
    print(f"{length:g} times the video takes {ratio:.1f} times as long")
    return 0 if runs[-1].peak_mb < 1000 and ratio <= 1.1 * length else 1


if __name__ == "__main__":
    sys.exit(main())
