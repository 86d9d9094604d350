"""Times a survey on one Dask worker and on two, each of one thread, and calculates cluster sizes.

Run it with `./vinea python`, after `./vinea test` has installed Dask. The videos are cuts of one
with 15 frames a second, played at 30. One worker is timed before the two and after them.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from distributed import Client, LocalCluster
from timing import DATA, ROOT

import vinea


def write_sheet(video: Path, copies: int, frames: int, directory: Path) -> Path:
    sheet = "block,row,video,length_m,block_length_m\n"
    for number in range(copies):
        command: list[str | Path] = [ROOT / ".env/bin/ffmpeg", "-v", "error", "-itsscale", "0.5"]
        # The lengths differ, because a survey rejects a copied video.
        cut = ["-i", str(video), "-frames:v", str(frames - number), "-c", "copy"]
        subprocess.run([*command, *cut, directory / f"{number}.mp4"], check=True)
        sheet += f"A,{number},{number}.mp4,10,1000\n"
    (directory / "sheet.csv").write_text(sheet)
    return directory / "sheet.csv"


def time_survey(sheet: Path, workers: int) -> tuple[float, vinea.Survey]:
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
        tempfile.TemporaryDirectory() as output,
    ):
        client.run(lambda: vinea.__version__)
        start = time.perf_counter()
        survey = vinea.survey(sheet, client=client, output=output, quiet=True)
        return time.perf_counter() - start, survey


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path, default=DATA / "clips" / "wine-row" / "video.mp4")
    parser.add_argument("--videos", type=int, default=6)
    parser.add_argument("--frames", type=int, default=240)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory:
        sheet = write_sheet(options.video, options.videos, options.frames, Path(directory))
        (before, survey), (two, other), (after, _) = (time_survey(sheet, n) for n in (1, 2, 1))
    assert survey.complete
    assert survey.summary == other.summary
    rate = survey.frames / two / 2
    print(f"One worker: {before:.1f} s and {after:.1f} s. Two: {two:.1f} s.")
    print(f"Two are {(before + after) / 2 / two:.2f} times as fast, at {rate:.0f} frames/s each.\n")
    print("| Hours of video | Core-hours | Cores for a day | Cores for a week |\n|---|---|---|---|")
    for hours in (100, 1_000, 10_000, 100_000):
        work = hours * 30 / rate
        print(f"| {hours:,} | {work:,.0f} | {-(-work // 24):,.0f} | {-(-work // 168):,.0f} |")


if __name__ == "__main__":
    main()
