"""Times `vinea eval` beside pycocotools and TrackEval, and on ten times the input.

Each program is timed from process start to exit, with file reading, and the scores of the two must
agree within 1e-6. Run it with build/test-python/bin/python, which `./vinea test` makes.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "tests/reference/reference_scores.py"
MOT17_FRAMES = 525


@dataclass(frozen=True)
class Timing:
    wall_s: float
    cpu_s: float
    peak_mb: float
    scores: dict[str, float]

    def __str__(self) -> str:
        return f"{self.wall_s:.3f} | {self.cpu_s:.3f} | {self.peak_mb:.0f}"


def time_command(command: list[str | Path], repeats: int) -> Timing:
    """The medians of several runs of a program that prints JSON."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            with subprocess.Popen(command, stdout=output) as process:
                _, status, usage = os.wait4(process.pid, 0)
            wall_s = time.perf_counter() - start
            if status != 0:
                sys.exit(f"{command} failed")
            output.seek(0)
            scores = json.load(output)
        runs.append((wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6))
    wall_s, cpu_s, peak_mb = map(statistics.median, zip(*runs, strict=True))
    return Timing(wall_s, cpu_s, peak_mb, scores)


def write_coco_case(directory: Path, kind: str, images: int, results: int) -> tuple[Path, Path]:
    """Seven true instances in each image, as in COCO; the results are near and far misses."""
    from pycocotools.mask import frPyObjects

    rng = random.Random(0)
    circle = [(math.cos(i * math.tau / 16), math.sin(i * math.tau / 16)) for i in range(16)]

    def outline(x: float, y: float, w: float, h: float) -> list[float]:
        return [
            round(at, 2) for c, s in circle for at in (x + w * (1 + c) / 2, y + h * (1 + s) / 2)
        ]

    def random_box() -> list[float]:
        return [
            rng.uniform(0, 500),
            rng.uniform(0, 340),
            rng.uniform(15, 140),
            rng.uniform(15, 140),
        ]

    # One image's labels serve many, so that making the input does not take longer than scoring it.
    ground_truth_pool, prediction_pool = [], []
    for _ in range(min(images, 250)):
        boxes = [[round(at, 2) for at in random_box()] for _ in range(7)]
        ground_truth_pool.append(
            [
                {
                    "bbox": box,
                    "area": round(box[2] * box[3] * 0.77),
                    "segmentation": [outline(*box)],
                }
                | {"iscrowd": int(rng.random() < 0.01)}
                for box in boxes
            ]
        )
        labels: list[dict[str, object]] = []
        for i in range(results):
            box = [
                round(at + rng.uniform(-6, 6), 2)
                for at in (boxes[i % 7] if i < 10 else random_box())
            ]
            labels.append({"bbox": box})
            if kind == "masks":
                (rle,) = frPyObjects([outline(*box)], 480, 640)
                labels[-1]["segmentation"] = rle | {"counts": rle["counts"].decode()}
        prediction_pool.append(labels)

    ground_truth: list[dict[str, object]] = []
    predictions: list[dict[str, object]] = []
    for image in range(1, images + 1):
        index = {"image_id": image, "category_id": 1}
        for true_label in ground_truth_pool[image % len(ground_truth_pool)]:
            ground_truth.append({"id": len(ground_truth) + 1, **index, **true_label})
        for i, label in enumerate(prediction_pool[image % len(prediction_pool)]):
            predictions.append({**index, **label, "score": round(rng.random() / (1 + i // 7), 5)})
    dataset = {
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 480}
            for i in range(1, images + 1)
        ],
        "annotations": ground_truth,
        "categories": [{"id": 1, "name": "grape"}],
    }
    (directory / "truth.json").write_text(json.dumps(dataset))
    (directory / "found.json").write_text(json.dumps(predictions))
    return directory / "truth.json", directory / "found.json"


def write_mot_case(directory: Path, sequence: Path, copies: int) -> tuple[Path, Path]:
    """The sequence several times in a row, with new ids each time."""
    for name in ("gt.txt", "tracks.txt"):
        rows = [line.split(",", 2) for line in (sequence / name).read_text().splitlines()]
        (directory / name).write_text(
            "".join(
                f"{int(frame) + copy * MOT17_FRAMES},{int(float(track)) + copy * 1000},{rest}\n"
                for copy in range(copies)
                for frame, track, rest in rows
            )
        )
    return directory / "gt.txt", directory / "tracks.txt"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--sequence", type=Path, default=ROOT.parent / "shared/data/mot/MOT17-09", help="MOT17-09")
    add("--program", type=Path, default=ROOT / "build/release/bin/vinea-eval", help="what to time")
    add("--images", type=int, default=5000, help="for boxes and masks")
    add("--results", type=int, default=20, help="in each image")
    add("--repeats", type=int, default=3, help="runs of each program")
    arguments = parser.parse_args()
    if not (arguments.sequence / "gt.txt").is_file():
        parser.error(f"{arguments.sequence} has no gt.txt; name the folder with --sequence")

    print("| Scores | Program | Wall s | CPU s | Peak MB | Against vinea, wall and CPU |")
    print("|---|---|---|---|---|---|")
    # A child's peak memory is never reported as less than its parent's, so another process makes
    # the inputs.
    with tempfile.TemporaryDirectory() as scratch_directory, ProcessPoolExecutor(1) as maker:
        for kind in ("boxes", "masks", "tracks"):
            timings = {}
            for scale in (1, 10):
                if kind == "tracks":
                    case = maker.submit(
                        write_mot_case, Path(scratch_directory), arguments.sequence, scale
                    )
                else:
                    images = scale * arguments.images
                    case = maker.submit(
                        write_coco_case, Path(scratch_directory), kind, images, arguments.results
                    )
                ground_truth, predictions = case.result()
                timings["vinea" if scale == 1 else "vinea, ten times the input"] = time_command(
                    [
                        arguments.program,
                        "eval",
                        kind,
                        "--truth",
                        ground_truth,
                        "--found",
                        predictions,
                        "--json",
                    ],
                    arguments.repeats,
                )
                if scale == 1:
                    reference_result = time_command(
                        [
                            sys.executable,
                            REFERENCE,
                            kind,
                            ground_truth,
                            predictions,
                            str(MOT17_FRAMES),
                        ],
                        arguments.repeats,
                    )
                    busy_s = reference_result.scores.pop("cpu_s_after_imports")
                    tool = "TrackEval" if kind == "tracks" else "pycocotools"
                    timings[f"{tool} ({busy_s:.2f} CPU s after imports)"] = reference_result
            actual = timings["vinea"]
            for name, value in reference_result.scores.items():
                if abs(actual.scores[name] - value) > 1e-6:
                    sys.exit(f"{kind}: {name} is {actual.scores[name]}, but {tool} gives {value}")
            for name, timing in timings.items():
                ratios = f"{timing.wall_s / actual.wall_s:.1f}×, {timing.cpu_s / actual.cpu_s:.1f}×"
                print(f"| {kind} | {name} | {timing} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
