"""Times programs for the other benchmarks."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
FFMPEG: list[str | Path] = [ROOT / ".env/bin/ffmpeg", "-nostdin", "-v", "error"]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str


def measure_command(command: list[str | Path]) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{output}{command[0]} ended with status {os.waitstatus_to_exitcode(status)}")
    return Run(seconds, usage.ru_maxrss * 1024 / 1e6, output)


def vinea(*arguments: object) -> Run:
    return measure_command([ROOT / "vinea", *map(str, arguments), "--quiet"])


def decode(video: Path) -> Run:
    threads = str(len(os.sched_getaffinity(0)))
    return measure_command(
        [*FFMPEG, "-threads", threads, "-i", video.resolve(), "-an", "-f", "null", "-"]
    )


def compare_timings(
    title: str, programs: Mapping[str, Callable[[], Run]], repeats: int
) -> dict[str, float]:
    """Runs the programs in turn, prints a table, and returns each one's median seconds."""
    runs: dict[str, list[Run]] = {name: [] for name in programs}
    for _ in range(repeats):
        for name, program in programs.items():
            runs[name].append(program())
    medians = {name: statistics.median(run.seconds for run in runs[name]) for name in runs}
    first = next(iter(medians.values()))
    print(f"\n| {title} | Median s | Range s | Times the first | Peak MB |\n|---|---|---|---|---|")
    for name, median in medians.items():
        seconds = [run.seconds for run in runs[name]]
        print(
            f"| {name} | {median:.2f} | {min(seconds):.2f} to {max(seconds):.2f} "
            f"| {median / first:.2f} | {max(run.peak_mb for run in runs[name]):.0f} |",
            flush=True,
        )
    return medians
