"""Times `vinea survey` of many videos against the sum of `vinea count` of each.

The videos are overlapping cuts of one. Half of the counts run before the survey and half after it,
so that a drift in the machine's speed falls on both alike.
"""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

from timing import DATA, ROOT, Run, measure_command

PROGRAM = ROOT / "build" / "release" / "bin" / "vinea"


def get_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_timed(*arguments: str | Path) -> tuple[Run, float]:
    """Also returns the CPU time."""
    before = get_cpu_seconds()
    return measure_command([PROGRAM, *arguments, "--quiet"]), get_cpu_seconds() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--video", type=Path, default=DATA / "clips" / "wine-row" / "video.mp4")
    parser.add_argument("--videos", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=10, help="the length of the shortest")
    parser.add_argument("--threads", default="2")
    options = parser.parse_args()
    measure_command([ROOT / "vinea", "--version"])

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        sheet = "block,row,video,length_m,block_length_m\n"
        videos = [directory / f"{number}.mp4" for number in range(options.videos)]
        for number, video in enumerate(videos):
            # No two cuts are equal, because a survey rejects a copied video.
            cut = ["-ss", str(number // 5 / 5), "-t", str(options.seconds + number % 5 / 5)]
            command = [ROOT / ".env/bin/ffmpeg", "-v", "error", *cut, "-i", options.video]
            subprocess.run([*command, "-c", "copy", video], check=True)
            sheet += f"{number % 5},{number},{video.name},10,1000\n"
        (directory / "sheet.csv").write_text(sheet)

        def count(video: Path) -> tuple[Run, float]:
            return run_timed(
                "count", video, "-o", video.with_suffix(""), "--threads", options.threads
            )

        survey: list[str | Path] = ["survey", directory / "sheet.csv", "-o", directory / "survey"]
        counts = [count(video) for video in videos[::2]]
        first = run_timed(*survey, "--threads", options.threads)
        counts += [count(video) for video in videos[1::2]]
        rerun = run_timed(*survey, "--threads", options.threads)
        report_mb = (directory / "survey" / "report.html").stat().st_size / 1e6

    seconds = sum(item.seconds for item, _ in counts)
    cpu = sum(item for _, item in counts)
    print(f"The counts: {seconds:.1f} s, {cpu:.1f} s of CPU")
    for label, (item, each_cpu) in (("The survey", first), ("A rerun", rerun)):
        print(
            f"{label}: {item.seconds / seconds:.3f} of their time, {each_cpu / cpu:.3f} of their "
            f"CPU time, at most {item.peak_mb:.0f} MB"
        )
    print(f"The report: {report_mb:.1f} MB")


if __name__ == "__main__":
    main()
