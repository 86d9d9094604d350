"""Counts edited copies of real clips, whose counts should be equal, and prints a table."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

VINEA = Path(__file__).resolve().parents[1] / "build" / "release" / "bin" / "vinea"
PAUSE = "tpad=stop_mode=clone:stop_duration=25"
FILTERS = {
    "Encoded again": "null",
    "Each frame 4 times": "fps=4*source_fps",
    "A 25 s pause at the start": "tpad=start_mode=clone:start_duration=25",
    "A 25 s pause at 5 s": (
        f"split[a][b];[a]trim=end=5,{PAUSE}[c];[b]trim=start=5,setpts=PTS-STARTPTS[d];[c][d]concat"
    ),
    "A 25 s pause at the end": PAUSE,
    "Mirrored": "hflip",
    "Reversed": "reverse",
    "Without the first 2 frames": "trim=start_frame=2,setpts=PTS-STARTPTS",
    "Forward, then backward": "split[a][b];[b]reverse[c];[a][c]concat",
}
TIME_SCALES = {f"Timestamps times {scale}": scale for scale in ("0.5", "2", "8")}
VARIANTS = ["The plain file", *TIME_SCALES, "A directory of lossless frames", *FILTERS]


def run_ffmpeg(*arguments: str | Path) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *arguments], check=True)


def write_variant(video: Path, variant: str, directory: Path) -> Path:
    file = directory / "video.mp4"
    if variant in TIME_SCALES:
        run_ffmpeg("-itsscale", TIME_SCALES[variant], "-i", video, "-c", "copy", file)
    elif variant in FILTERS:
        run_ffmpeg(
            "-i", video, "-filter_complex", FILTERS[variant], "-c:v", "mpeg4", "-q:v", "2", file
        )
    elif variant == "The plain file":
        return video
    else:
        file = directory / "frames"
        file.mkdir()
        run_ffmpeg("-i", video, "-fps_mode", "passthrough", file / "%06d.bmp")
    return file


def count_variant(video: Path, variant: str) -> int:
    with tempfile.TemporaryDirectory() as name:
        output_directory = Path(name) / "out"
        file = write_variant(video, variant, Path(name))
        command: list[str | Path] = [VINEA, "count", file, "--quiet", "-o", output_directory]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return int(json.loads((output_directory / "summary.json").read_text())["count"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=VARIANTS)
    arguments = parser.parse_args()
    for variant in arguments.only:
        counts = " | ".join(str(count_variant(video, variant)) for video in arguments.videos)
        print(f"| {variant} | {counts} |", flush=True)


if __name__ == "__main__":
    main()
