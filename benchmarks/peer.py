"""The peer's side of speed.py. It runs in the peer's environment, and last prints its seconds."""

import argparse
import functools
import itertools
import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import nncf
import numpy as np
import onnx
import openvino
import torch
from ultralytics import YOLO
from ultralytics.engine.results import Boxes
from ultralytics.trackers.track import TRACKER_MAP
from ultralytics.utils import YAML
from ultralytics.utils.checks import check_yaml

THREADS = len(os.sched_getaffinity(0))
# A 16:9 frame at 640 px, padded to the network's stride: less work than the default square.
INPUT_HEIGHT_WIDTH = (384, 640)
# The weights need only give the tracker something to do, so the training is small and short.
BRIEF_TRAINING = {"epochs": 5, "imgsz": 256, "batch": 4, "nbs": 4}
# Such weights find over 50 boxes a frame, which would slow the tracker more than good ones do.
MAX_BOXES = 20


def write_dataset(wgisd: Path, directory: Path) -> str:
    for part, extension in (("images", "jpg"), ("labels", "txt")):
        (directory / part).mkdir()
        for name in (wgisd / "train.txt").read_text(encoding="utf-8").split():
            shutil.copy(wgisd / "data" / f"{name}.{extension}", directory / part)
    dataset = {"path": str(directory), "train": "images", "val": "images", "names": ["grape"]}
    (directory / "data.yaml").write_text(json.dumps(dataset), encoding="utf-8")
    return str(directory / "data.yaml")


def train(network: YOLO, data: str, **settings: int) -> None:
    quiet = {"amp": False, "val": False, "plots": False}
    network.train(data=data, project=Path(data).parent, cache="ram", **quiet, **settings)


def quantize_for_openvino(wgisd: Path, onnx_file: Path, directory: Path) -> None:
    """Ultralytics' own export calibrates only on squares, which would be slower."""
    model = openvino.convert_model(onnx_file)
    names = (wgisd / "train.txt").read_text(encoding="utf-8").split()[::20]
    size = INPUT_HEIGHT_WIDTH[::-1]
    images = [cv2.imread(str(wgisd / "data" / f"{name}.jpg")) for name in names]
    blobs = [cv2.dnn.blobFromImage(image, 1 / 255, size, swapRB=True) for image in images]
    # The head's last steps mix pixels with scores, and stay in floating point.
    decoding = [r"/model\.2[34]/(dfl|Add|Sub|Mul|Div|Sigmoid|Concat).*"]
    ignored = nncf.Scope(patterns=decoding, validate=False)
    model = nncf.quantize(
        model,
        nncf.Dataset(blobs),
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=ignored,
        # It takes most of the time, and does not change the speed.
        advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
    )
    directory.mkdir()
    openvino.save_model(model, directory / "model.xml")
    metadata = {entry.key: entry.value for entry in onnx.load(onnx_file).metadata_props}
    YAML.save(directory / "metadata.yaml", metadata)


def prepare(wgisd: Path, model: Path) -> None:
    """Trains the network that `model` is named after, and exports it to both runtimes beside it."""
    checkpoint = model.with_suffix(".pt")
    if not checkpoint.exists():
        with tempfile.TemporaryDirectory() as scratch_directory:
            network = YOLO(f"{model.name.removesuffix('u')}.yaml")
            train(network, write_dataset(wgisd, Path(scratch_directory)), **BRIEF_TRAINING)
            shutil.move(network.trainer.last, checkpoint)
    # nms=False selects the end-to-end head, in a network that has one.
    onnx_file = YOLO(checkpoint).export(format="onnx", imgsz=INPUT_HEIGHT_WIDTH, nms=False)
    quantize_for_openvino(wgisd, Path(onnx_file), Path(f"{model}_openvino_model"))


def epoch(wgisd: Path) -> float:
    """Of YOLOv5nu at 640 px, with the images in memory and no validation."""
    network = YOLO("yolov5n.yaml")
    times: list[float] = []

    def mark(_: object) -> None:
        torch.set_num_threads(THREADS)
        times.append(time.perf_counter())

    for event in ("on_train_epoch_start", "on_train_epoch_end"):
        network.add_callback(event, mark)
    with tempfile.TemporaryDirectory() as scratch_directory:
        train(network, write_dataset(wgisd, Path(scratch_directory)), epochs=2, imgsz=640, batch=16)
    return min(end - start for start, end in zip(times[::2], times[1::2], strict=True))


def run(
    source: Path, model: Path, tracker: str | None, stride: int, max_frames: int | None
) -> float:
    """Imports, loading the model and its first runs are left out."""
    network = YOLO(model, task="detect")
    call = (
        functools.partial(network.track, tracker=f"{tracker}.yaml") if tracker else network.predict
    )
    call = functools.partial(call, imgsz=INPUT_HEIGHT_WIDTH, max_det=MAX_BOXES, verbose=False)
    for _ in range(3):
        call(np.zeros((1080, 1920, 3), np.uint8))
    start = time.perf_counter()
    for _ in itertools.islice(call(str(source), stream=True, vid_stride=stride), max_frames):
        pass
    return time.perf_counter() - start


def follow(clip: Path, tracks: Path, name: str, stride: int) -> None:
    """Writes the tracks that a tracker makes of the clip's det-authors.txt at a frame stride."""
    rows = np.loadtxt(clip / "det-authors.txt", delimiter=",")
    tracker = TRACKER_MAP[name](SimpleNamespace(**YAML.load(check_yaml(f"{name}.yaml"))))
    video = cv2.VideoCapture(str(clip / "video.mp4"))
    lines = []
    for number in range(1, int(rows[:, 0].max()) + 1):
        frame = video.read()[1]
        if (number - 1) % stride != 0:
            continue
        boxes = [[x, y, x + w, y + h, 1, 0] for x, y, w, h in rows[rows[:, 0] == number, 2:6]]
        predictions = Boxes(np.array(boxes, np.float32).reshape(-1, 6), frame.shape[:2])
        for left, top, right, bottom, identity, *_ in tracker.update(predictions, frame):
            lines.append(f"{number},{identity:.0f},{left},{top},{right - left},{bottom - top},1\n")
    tracks.write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["prepare", "epoch", "run", "follow"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--tracker")
    parser.add_argument("--stride", type=int, default=1)
    parser.add_argument("--max-frames", type=int)
    arguments = parser.parse_args()
    first, last = arguments.paths[0], arguments.paths[-1]
    if arguments.step == "prepare":
        prepare(first, last)
    elif arguments.step == "follow":
        follow(first, last, arguments.tracker, arguments.stride)
    elif arguments.step == "epoch":
        print(epoch(first))
    else:
        print(
            run(first, arguments.model, arguments.tracker, arguments.stride, arguments.max_frames)
        )


if __name__ == "__main__":
    main()
