"""Checks that vinea and PyPI's builds of the same libraries all work in one process.

scripts/check-wheel runs it in its work directory, after it has imported them in a given order.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import cv2
import numpy as np
import onnxruntime
import torch

import vinea

thread_counts = cv2.getNumThreads(), torch.get_num_threads()
weights = torch.ones(64, 64, requires_grad=True)
(weights @ weights).sum().backward()

vinea.count("video", output="actual/python")
vinea.adapt("video", teacher="fast", pictures=8, steps=4, output="actual/python-adapted")
assert "libvinea_trainer" in Path("/proc/self/maps").read_text(), "adapt found too few bunches"

detector = vinea.Detector()
assert len(detector.detect(cv2.VideoCapture("video").read()[1])) > 0
assert len(detector.detect(next(av.open("video").decode(video=0)).to_ndarray(format="bgr24"))) > 0

vinea.run("export", output="actual/exported")
session = onnxruntime.InferenceSession("actual/exported/model.onnx")
(image,) = session.get_inputs()
shape = [size if isinstance(size, int) else 64 for size in image.shape]
assert np.isfinite(session.run(None, {image.name: np.zeros(shape, np.uint8)})[0]).all()

(weights @ weights).sum().backward()
assert (weights.grad == 256).all()
assert (cv2.getNumThreads(), torch.get_num_threads()) == thread_counts
assert ThreadPoolExecutor().submit(torch.get_num_threads).result() == thread_counts[1]
