"""Scores each mask refiner, and times GrabCut and SLIC beside their usual Python implementations.

Needs opencv-python-headless, scikit-image and pycocotools. All times are CPU time on one thread.
vinea's is that of `label masks` with the refiner, less that of the same command without.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as rle
from skimage.segmentation import slic

ROOT = Path(__file__).resolve().parent.parent
REFINERS = ["none", "dilation", "slic", "grabcut", "edges"]

Pixels = NDArray[np.uint8]
Label = dict[str, Any]
Peer = Callable[[Pixels, list[Pixels], list[Label]], list[Pixels]]


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def run_timed(program: Path, *arguments: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [program, *arguments, "--quiet", "--threads", "1"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def convert_to_coco(program: Path, dataset: Path, directory: Path) -> Path:
    run_timed(program, "convert", dataset, "--to", "coco", "-o", directory)
    return next((directory / "annotations").iterdir())


def label_masks(
    program: Path, ground_truth: Path, model: str, refiner: str
) -> tuple[list[Label], float]:
    with tempfile.TemporaryDirectory() as out:
        options = ["--model", model, "--refine", refiner, "-o", out]
        seconds = run_timed(program, "label", "masks", ground_truth, *options)
        return read_json(Path(out, "annotations.json"))["annotations"], seconds


def compute_mean_iou(predictions: list[Label], ground_truth: Path) -> float:
    pairs = zip(predictions, read_json(ground_truth)["annotations"], strict=True)
    return float(
        np.mean([rle.iou([a["segmentation"]], [b["segmentation"]], [0]) for a, b in pairs])
    )


def grabcut(bgr: Pixels, masks: list[Pixels], labels: list[Label]) -> list[Pixels]:
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    results = []
    for mask, box in zip(masks, labels, strict=True):
        passes = int(min(box["bbox"][2:]) / 40)
        classes = np.full_like(mask, cv2.GC_BGD)
        classes[cv2.dilate(mask, kernel, iterations=passes) > 0] = cv2.GC_PR_BGD
        classes[mask > 0] = cv2.GC_PR_FGD
        classes[cv2.erode(mask, kernel, iterations=passes) > 0] = cv2.GC_FGD
        cv2.grabCut(bgr, classes, None, None, None, 1, cv2.GC_INIT_WITH_MASK)
        results.append((classes & 1).astype(np.uint8))
    return results


def superpixels(bgr: Pixels, masks: list[Pixels], _: list[Label]) -> list[Pixels]:
    numbers = slic(bgr[..., ::-1], n_segments=2000, compactness=0.1, start_label=0)
    areas = np.bincount(numbers.ravel())
    results = []
    for mask in masks:
        fractions = (np.bincount(numbers[mask > 0], minlength=len(areas)) / areas)[numbers]
        results.append(((mask > 0) | (fractions > 0.7)) & (fractions >= 0.3))
    return results


def run_peer(peer: Peer, ground_truth: Path, start: list[Label]) -> tuple[list[Label], float]:
    predictions = []
    seconds = 0.0
    for image in read_json(ground_truth)["images"]:
        bgr = cv2.imread(str(next(ground_truth.parents[1].glob(f"images/*/{image['file_name']}"))))
        labels = [box for box in start if box["image_id"] == image["id"]]
        masks = [np.ascontiguousarray(rle.decode(box["segmentation"])) for box in labels]
        start_time = time.process_time()
        results = peer(bgr, masks, labels)
        seconds += time.process_time() - start_time
        for box, result in zip(labels, results, strict=True):
            x, y, width, height = box["bbox"]
            inside = np.s_[round(y) : round(y + height), round(x) : round(x + width)]
            clipped = np.zeros(result.shape, np.uint8, order="F")
            clipped[inside] = result[inside]
            predictions.append({"segmentation": rle.encode(clipped)})
    return predictions, seconds


def compare_refiners(program: Path, ground_truths: list[Path], models: list[str]) -> None:
    print(
        "| Refiner |"
        + "".join(f" {t.parents[1].name}, {m} |" for t in ground_truths for m in models)
    )
    for refiner in REFINERS:
        scores = [
            compute_mean_iou(label_masks(program, t, m, refiner)[0], t)
            for t in ground_truths
            for m in models
        ]
        print(f"| {refiner} |" + "".join(f" {score:.3f} |" for score in scores), flush=True)


def compare_peers(program: Path, ground_truth: Path, images: int) -> None:
    labels = read_json(ground_truth)
    labels["images"] = labels["images"][:: max(1, len(labels["images"]) // images)][:images]
    kept = {image["id"] for image in labels["images"]}
    labels["annotations"] = [box for box in labels["annotations"] if box["image_id"] in kept]
    ground_truth.write_text(json.dumps(labels))
    start, unrefined_s = label_masks(program, ground_truth, "fast", "none")
    print(f"\n{len(kept)} photos, {len(start)} masks")
    print("| Refiner | For each | vinea, s | Peer, s | Ratio | vinea, IoU | Peer, IoU |")
    rows: list[tuple[str, Peer, str, int]] = [
        ("grabcut", grabcut, "mask", len(start)),
        ("slic", superpixels, "photo", len(kept)),
    ]
    for refiner, peer, unit, count in rows:
        actual, vinea_s = label_masks(program, ground_truth, "fast", refiner)
        vinea_s -= unrefined_s
        reference_result, peer_s = run_peer(peer, ground_truth, start)
        print(
            f"| {refiner} | {unit} | {vinea_s / count:.3f} | {peer_s / count:.2f} "
            f"| {peer_s / vinea_s:.1f} | {compute_mean_iou(actual, ground_truth):.3f} "
            f"| {compute_mean_iou(reference_result, ground_truth):.3f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+", help="with true masks")
    parser.add_argument("--models", nargs="*", default=["fast"], help="to score the refiners with")
    parser.add_argument("--photos", type=int, default=5, help="of the first dataset, for the peers")
    parser.add_argument("--program", type=Path, default=ROOT / "vinea")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch_directory:
        ground_truths = [
            convert_to_coco(
                options.program, dataset, Path(scratch_directory, str(index), dataset.parent.name)
            )
            for index, dataset in enumerate(options.datasets)
        ]
        if options.models:
            compare_refiners(options.program, ground_truths, options.models)
        if options.photos > 0:
            compare_peers(options.program, ground_truths[0], options.photos)


if __name__ == "__main__":
    main()
