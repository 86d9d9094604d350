"""Run by scripts/check-dataset-tools."""

import shutil

import cv2
import numpy as np
import pytest
import torch
from pycocotools import mask as coco_mask
from ultralytics.data import YOLODataset
from ultralytics.data.converter import convert_coco
from ultralytics.data.utils import check_det_dataset, polygon2mask
from ultralytics.engine.results import Results

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.mark.parametrize("task", ["detect", "segment"])
def test_ultralytics_reads_what_vinea_writes(task, tomatoes, vinea, tmp_path, monkeypatch):
    monkeypatch.setattr("ultralytics.data.utils.check_font", lambda *_: None)
    masks = "--masks" if task == "segment" else "--no-masks"
    vinea("convert", "tomatoes.json", "--to", "yolo", masks, "-o", "out")
    data = check_det_dataset(str(tmp_path / "out/data.yaml"), autodownload=False)
    dataset = YOLODataset(data["train"], data=data, task=task, augment=False)
    for reference_result, labels in zip(dataset.labels, tomatoes, strict=True):
        height, width = reference_result["shape"]
        assert [data["names"][int(i)] for i in reference_result["cls"][:, 0]] == [
            entry.name for entry in labels
        ]
        for i, label in enumerate(labels):
            x, y, w, h = reference_result["bboxes"][i] * [width, height, width, height]
            assert [x - w / 2, y - h / 2, w, h] == pytest.approx(label.box, abs=0.01)
            if task == "segment":
                outline = (reference_result["segments"][i] * [width, height]).reshape(1, -1)
                mask = polygon2mask((height, width), outline)
                assert (mask >= label.mask).all()
                # It draws the bridges between pieces and holes as lines one pixel wide.
                outlines, _ = cv2.findContours(
                    label.mask.copy(), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
                )
                assert np.array_equal(mask, label.mask) or len(outlines) > 1
                added = np.pad(mask - label.mask, 1)
                assert not cv2.erode(added, np.ones((2, 2), np.uint8)).any()


def test_vinea_reads_what_its_converter_writes(tomatoes, read_dataset_labels, vinea, tmp_path):
    vinea("convert", "tomatoes.json", "--to", "coco", "--no-masks", "-o", "coco")
    convert_coco(tmp_path / "coco/annotations", tmp_path / "yolo", cls91to80=False)
    shutil.copytree(tmp_path / "coco/images", tmp_path / "yolo/images", dirs_exist_ok=True)
    for actual, labels in zip(read_dataset_labels("yolo"), tomatoes, strict=True):
        assert np.allclose(
            [entry.box for entry in actual], [entry.box for entry in labels], atol=0.01
        )


@pytest.mark.parametrize("kind", ["boxes", "masks"])
def test_vinea_reads_its_saved_predictions(
    kind, tomatoes, vinea, compute_metrics, read_dataset_labels, tmp_path
):
    names = ["green", "ripe"]
    for image, labels in zip(sorted((tmp_path / "images").iterdir()), tomatoes, strict=True):
        boxes = [
            [*entry.box[:2], *np.add(entry.box[:2], entry.box[2:]), 0.9, names.index(entry.name)]
            for entry in labels
        ]
        masks = (
            torch.tensor(np.stack([entry.mask for entry in labels])) if kind == "masks" else None
        )
        result = Results(
            cv2.imread(image), str(image), dict(enumerate(names)), torch.tensor(boxes), masks
        )
        result.save_txt(tmp_path / "predict/labels" / f"{image.stem}.txt", save_conf=True)
    if kind == "boxes":
        assert compute_metrics(kind, "tomatoes.json", "predict")["AP"] == 1
        return
    # Its polygons only come near the masks that it was given, so they are what must be read.
    vinea("convert", "predict", "--images", "images", "--to", "coco", "-o", "filled")
    files = sorted((tmp_path / "predict/labels").iterdir())
    for file, actual in zip(files, read_dataset_labels("filled"), strict=True):
        for row, read in zip(file.read_text().splitlines(), actual, strict=True):
            height, width = read.mask.shape
            outline = np.array(row.split()[1:-1], float).reshape(-1, 2) * [width, height]
            (rle,) = coco_mask.frPyObjects([outline.ravel().tolist()], height, width)
            assert np.array_equal(read.mask, coco_mask.decode(rle))
