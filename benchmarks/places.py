"""Scores the default tracker on pizzutello-a with given boxes, for docs/benchmarks.md."""

import argparse
import json
import random
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VINEA = ROOT / "build" / "release" / "bin" / "vinea"


def run_count(video: Path, directory: Path, *options: str | Path) -> int:
    command = [VINEA, "count", video, *options, "--quiet", "-o", directory]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return int(json.loads((directory / "summary.json").read_text())["count"])


def score_tracks(clip: Path, directory: Path, *options: str | Path) -> dict[str, float]:
    run_count(clip / "video.mp4", directory, *options)
    files = ["--truth", str(clip / "gt.txt"), "--found", str(directory / "tracks.txt")]
    return dict(json.loads(subprocess.check_output([VINEA, "eval", "tracks", *files, "--json"])))


def perturb_boxes(
    ground_truth: Path, file: Path, seed: int, dropped: float = 0, jitter: float = 0
) -> Path:
    """Writes the ground truth shuffled and without ids, with Gaussian noise on each box."""
    rng = random.Random(seed)
    rows = []
    for line in ground_truth.read_text().splitlines():
        frame, _, x, y, width, height = map(float, line.split(",")[:6])
        if rng.random() < dropped:
            continue
        sides = (width, height, width, height)
        box = [
            a + rng.gauss(0, jitter * b) for a, b in zip((x, y, width, height), sides, strict=True)
        ]
        rows.append(f"{frame:.0f},-1,{','.join(f'{value:.2f}' for value in box)}\n")
    rng.shuffle(rows)
    file.write_text("".join(rows))
    return file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, default=ROOT.parent / "shared" / "data" / "clips")
    parser.add_argument("--seeds", type=int, default=5, help="for the dropped and jittered boxes")
    arguments = parser.parse_args()
    clip = arguments.clips / "pizzutello-a"

    with tempfile.TemporaryDirectory() as name:
        scratch_directory = Path(name)
        true = perturb_boxes(clip / "gt.txt", scratch_directory / "true.txt", 0)
        runs: dict[str, list[str | Path]] = {}
        for label, boxes in (("The authors'", clip / "det-authors.txt"), ("True", true)):
            for options in ([], ["--rows-behind"], ["--causal"]):
                runs[" ".join([label, *options])] = ["--detections", boxes, *options]
        for seed in range(arguments.seeds):
            poor = perturb_boxes(
                clip / "gt.txt", scratch_directory / f"{seed}.txt", seed, dropped=0.3, jitter=0.05
            )
            runs[f"Dropped and jittered, seed {seed}"] = ["--detections", poor]
        print("| Boxes | MOTA | IDF1 | HOTA | Count |\n|---|---|---|---|---|")
        for label, run in runs.items():
            scores = score_tracks(clip, scratch_directory / "out", *run)
            fractions = " | ".join(f"{100 * scores[key]:.1f}" for key in ("MOTA", "IDF1", "HOTA"))
            print(f"| {label} | {fractions} | {scores['count']} |", flush=True)


if __name__ == "__main__":
    main()
