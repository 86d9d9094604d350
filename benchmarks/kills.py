"""Kills `train` and `adapt` at random moments, and compares resumed and uninterrupted runs."""

import argparse
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "tests/fixtures/stored/1/photos"
# A second of the demo's row has enough fruit to train on.
CUT = "ffmpeg -v error -ss 3 -t 1 -i demo/video.mp4 -vf fps=10,scale=640:360 -c:v mpeg4 -q:v 3"


def read_result(directory: Path) -> dict[Path, bytes]:
    files = {file.relative_to(directory): file for file in directory.rglob("*") if file.is_file()}
    aside = (".vinea-work", "earlier")
    return {name: file.read_bytes() for name, file in files.items() if name.parts[0] not in aside}


def kill_and_resume(command: list[str | Path], out: Path, kills: int, rng: random.Random) -> int:
    """Returns the number of failures."""
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    seconds = time.perf_counter() - start
    uninterrupted = read_result(out)
    outcomes = Counter[str]()
    while outcomes.total() < kills:
        shutil.rmtree(out, ignore_errors=True)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            time.sleep(rng.uniform(0, seconds))
            run.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
        if run.returncode == 0:
            seconds *= 0.9
            continue
        left = read_result(out)
        stderr_text = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        if not left.items() <= uninterrupted.items() or "damaged" in stderr_text:
            outcomes["FAULT: a damaged file"] += 1
        elif read_result(out) != uninterrupted:
            outcomes["FAULT: another result"] += 1
        else:
            stages = [line for line in stderr_text.splitlines() if line.startswith("Resuming")]
            outcomes[stages[-1] if stages else "Starting again."] += 1
    for outcome, times in sorted(outcomes.items()):
        print(f"{command[1]}: {times:3} {outcome}", flush=True)
    return sum(times for outcome, times in outcomes.items() if outcome.startswith("FAULT"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=25, help="of each command")
    parser.add_argument("--only", nargs="+", choices=["train", "adapt"], default=["train", "adapt"])
    parser.add_argument("--threads", default="2")
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bin/vinea")
    arguments = parser.parse_args()
    faults = 0
    with tempfile.TemporaryDirectory() as directory:
        out = Path(directory, "out")
        shared = ["--checkpoint-seconds", "0", "--threads", arguments.threads, "-o", out]
        commands: dict[str, list[str | Path]] = {
            "train": ["train", IMAGES, "--model", "fast", "--steps", "4"],
            "adapt": ["adapt", Path(directory, "row.mp4"), "--teacher", "fast", "--steps", "3"],
        }
        demo = [arguments.program, "demo", "--quiet", "-o", Path(directory, "demo")]
        subprocess.run(demo, capture_output=True, check=True)
        subprocess.run([*CUT.split(), "row.mp4"], cwd=directory, check=True)
        for name in arguments.only:
            command = [arguments.program, *commands[name], *shared]
            faults += kill_and_resume(command, out, arguments.kills, random.Random(name))
            shutil.rmtree(out)
    print(f"{faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
