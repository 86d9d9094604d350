"""Compares the boxes of exported models in Python's onnxruntime with vinea's own, on real images.

Run it with `./vinea python`, after `./vinea test` has installed onnxruntime and OpenCV.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from timing import DATA

import vinea


def compare_detections(model: str, images: list[Path], directory: str) -> str:
    vinea.run("export", model=model, output=directory)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(Path(directory, "model.onnx"), options)
    metadata = session.get_modelmeta().custom_metadata_map
    step = int(metadata["side_multiple_px"])
    width, height = (step * round(side / step) for side in (768, 512))
    detector = vinea.Detector(model, input_px=(width * height) ** 0.5)

    gaps = []
    for image in images:
        # Both get the same pixels, so that the difference is the graph's and not the resizing's.
        frame = cv2.resize(cv2.imread(image), (width, height), interpolation=cv2.INTER_AREA)
        own = detector.detect(frame).xyxy
        exported = session.run(None, {"image": frame[None, ..., ::-1]})[0]
        assert own.shape == exported.shape, f"{image}: {len(own)} boxes, {len(exported)} exported"
        gaps += np.abs(own - exported).max(axis=1).tolist()
    name = f"{metadata['architecture']}, {metadata['precision']}"
    return f"{name}: {len(gaps)} boxes, at most {max(gaps):.4f} px apart"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="names or files, of models without a partner")
    parser.add_argument("--photos", type=int, default=20)
    options = parser.parse_args()
    images = sorted((DATA / "wgisd" / "data").glob("*.jpg"))[: options.photos]
    for model in options.models:
        with tempfile.TemporaryDirectory() as directory:
            print(compare_detections(model, images, directory), flush=True)


if __name__ == "__main__":
    main()
