import json
import shutil

import pytest
from pycocotools import mask as rle

REFINERS = ["edges", "none", "dilation", "slic", "grabcut"]


def read_json(path):
    return json.loads(path.read_text())


def assert_inside(annotation):
    x, y, width, height = annotation["bbox"]
    left, top, across, down = rle.toBbox(annotation["segmentation"])
    assert rle.area(annotation["segmentation"]) == annotation["area"] > 0
    assert x - 1 < left <= left + across < x + width + 1
    assert y - 1 < top <= top + down < y + height + 1


@pytest.fixture
def labels(row, tmp_path):
    """Writes the row's labels as boxes.json, with more boxes in the second image."""
    (tmp_path / "images").symlink_to(row / "images")

    def write(*boxes, **fields):
        dataset = read_json(row / "annotations.json")
        dataset["images"] = dataset["images"][:3]
        dataset["annotations"] = [box for box in dataset["annotations"] if box["image_id"] < 3] + [
            {"id": 900 + i, "image_id": 2, "category_id": 1, "bbox": box, **fields}
            for i, box in enumerate(boxes)
        ]
        dataset["annotations"].sort(key=lambda box: box["image_id"])
        (tmp_path / "boxes.json").write_text(json.dumps(dataset))
        return dataset

    return write


@pytest.mark.parametrize("refiner", REFINERS)
def test_each_box_gets_one_mask_inside_it_in_order(vinea, labels, tmp_path, refiner):
    given = labels([10, 10, 3, 2], [900, 500, 200, 200], [-20, -20, 60, 60], [0, 0, 960, 540])
    vinea("label", "masks", "boxes.json", "--refine", refiner, "-o", "out")
    predictions = read_json(tmp_path / "out/annotations.json")
    assert [image["file_name"] for image in predictions["images"]] == ["1.jpg", "2.jpg", "3.jpg"]
    assert [a["bbox"] for a in predictions["annotations"]] == [
        a["bbox"] for a in given["annotations"]
    ]
    for annotation in predictions["annotations"]:
        assert annotation["segmentation"]["size"] == [540, 960]
        assert_inside(annotation)


def test_masks_in_the_input_are_not_read_and_threads_change_nothing(vinea, labels, tmp_path):
    labels([100, 100, 80, 80])
    vinea("label", "masks", "boxes.json", "--refine", "grabcut", "--threads", 1, "-o", "plain")
    labels([100, 100, 80, 80], segmentation=[[100, 100, 110, 100, 110, 110]], area=50)
    vinea("label", "masks", "boxes.json", "--refine", "grabcut", "--threads", 2, "-o", "masked")
    assert read_json(tmp_path / "plain/annotations.json") == read_json(
        tmp_path / "masked/annotations.json"
    )


def test_a_box_wholly_outside_its_image_is_rejected_by_name(vinea, labels, tmp_path):
    labels([960, 100, 50, 50])
    error = vinea("label", "masks", "boxes.json", "-o", "out", status=2).stderr
    assert "2.jpg" in error
    assert "outside" in error
    assert not (tmp_path / "out").exists()


def test_the_tracks_of_a_video_get_masks_and_their_frames(vinea, row, tmp_path):
    rows = (row / "gt.txt").read_text().splitlines(keepends=True)
    (tmp_path / "gt.txt").write_text("".join(r for r in rows if int(r.split(",")[0]) < 4))
    vinea("label", "masks", "gt.txt", "--images", row / "row.mp4", "-o", "out")
    predictions = read_json(tmp_path / "out/annotations.json")
    assert [image["id"] for image in predictions["images"]] == [1, 2, 3]
    assert all("track_id" in box and box["segmentation"] for box in predictions["annotations"])
    vinea("convert", "out/annotations.json", "--to", "yolo", "-o", "yolo")
    polygon = next((tmp_path / "yolo/labels/train").iterdir()).read_text().splitlines()[0]
    assert len(polygon.split()) > 20


def test_detect_gives_masks_whose_bounds_are_good_boxes(vinea, row, tmp_path):
    vinea("detect", row / "images", "--masks", "--min-score", 0.2, "-o", "out")
    for annotation in read_json(tmp_path / "out/annotations.json")["annotations"]:
        assert annotation["segmentation"]["size"] == [540, 960]
        assert annotation["bbox"] == list(rle.toBbox(annotation["segmentation"]))
        assert 0.2 <= annotation["score"] <= 1
    files = ["--truth", row / "annotations.json", "--found", "out/annotations.json"]
    assert json.loads(vinea("eval", "boxes", *files, "--json").stdout)["AP50"] > 0.7


def test_a_model_loses_its_mask_head_only_on_request(vinea, row, labels, tmp_path):
    labels()
    vinea("label", "masks", "boxes.json", "-o", "masked")
    shutil.copytree(row / "images", tmp_path / "masked/images")
    train = ["--model", "fast", "--steps", 1]
    detect = ["detect", row / "images/1.jpg", "--masks", "-o", "found", "--model"]
    vinea("train", "boxes.json", "masked/annotations.json", *train, "-o", "mixed")
    vinea(*detect, "mixed/model.safetensors")
    vinea("train", "boxes.json", *train, "--no-masks", "-o", "bare")
    assert "accurate" in vinea(*detect, "bare/model.safetensors", status=2).stderr


def test_adapting_on_boxes_alone_gives_a_model_that_segments(vinea, row, tmp_path):
    options = ["--use-boxes", "--teacher", "fast", "--steps", 3]
    vinea("adapt", row / "annotations.json", *options, "-o", "out")
    for annotation in read_json(tmp_path / "out/labels/annotations.json")["annotations"]:
        assert_inside(annotation)
    model = ["--model", "out/model.safetensors"]
    vinea("detect", row / "images/1.jpg", *model, "--masks", "-o", "found")
    assert read_json(tmp_path / "found/annotations.json")["annotations"][0]["segmentation"]
