"""Compares vinea's boxes from Ultralytics' ONNX exports with Ultralytics' own predictions.

Run it with the Python of the environment that speed.py installs, on the .pt files in it.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from timing import DATA, ROOT

# Ultralytics would otherwise send usage statistics and install packages by itself.
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")

from ultralytics import YOLO

# nms=False selects the end-to-end head, in a network that has one.
EXPORTS: dict[str, dict[str, object]] = {
    "static": {},
    "dynamic": {"dynamic": True},
    "static, end-to-end": {"nms": False, "imgsz": (384, 640)},
    "dynamic, end-to-end": {"nms": False, "dynamic": True},
}
MAX_ERROR_PX = 1


def measure_errors_px(model: Path, images: list[Path], min_score: float) -> list[float]:
    """For each box of either program, the largest coordinate difference to the other's nearest."""
    directory = model.with_name("images")
    directory.mkdir(exist_ok=True)
    for image in images:
        shutil.copy(image, directory)
    output = model.with_name("results")
    options = ["--model", str(model), "--min-score", str(min_score), "-o", str(output), "--quiet"]
    program = ROOT / "build/release/bin/vinea"
    subprocess.run([program, "detect", directory, *options], check=True, stdout=subprocess.PIPE)
    dataset = json.loads((output / "annotations.json").read_text())

    network = YOLO(model, task="detect")
    errors: list[float] = []
    for entry in dataset["images"]:
        prediction = network.predict(directory / entry["file_name"], conf=min_score)[0]
        expected = prediction.boxes.xyxy.numpy()
        # vinea drops a box that lies wholly in the padding.
        expected = expected[(expected[:, 2:] > expected[:, :2]).all(axis=1)]
        boxes = [item["bbox"] for item in dataset["annotations"] if item["image_id"] == entry["id"]]
        actual = np.array([[x, y, x + w, y + h] for x, y, w, h in boxes]).reshape(-1, 4)
        distances = np.abs(actual[:, None] - expected).max(axis=2)
        for axis in (0, 1):
            errors += distances.min(axis=axis, initial=np.inf).tolist()
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", nargs="+", type=Path, help="Ultralytics' .pt files")
    parser.add_argument("--images", type=int, default=10)
    parser.add_argument("--min-score", type=float, default=0.25)
    options = parser.parse_args()
    images = sorted((DATA / "wgisd/data").glob("*.jpg"))[: options.images]
    passed = True
    for checkpoint in options.checkpoints:
        has_end_to_end_head = hasattr(YOLO(checkpoint).model.model[-1], "one2one_cv2")
        for name, settings in EXPORTS.items():
            if "nms" in settings and not has_end_to_end_head:
                continue
            with tempfile.TemporaryDirectory() as directory:
                network = YOLO(shutil.copy(checkpoint, directory))
                model = Path(network.export(format="onnx", **{"imgsz": 640, **settings}))
                errors = measure_errors_px(model, images, options.min_score)
            worst_px = max(errors, default=np.inf)
            print(f"{checkpoint.stem}, {name}: {len(errors) // 2} boxes, {worst_px:.3f} px apart")
            passed = passed and worst_px <= MAX_ERROR_PX
    raise SystemExit(0 if passed else 1)


if __name__ == "__main__":
    main()
