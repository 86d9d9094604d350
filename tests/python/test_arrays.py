"""Masks, records and positions as arrays, and a Python callable as the detector."""

import csv
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import supervision
from pycocotools import mask as coco_mask

import vinea


def test_masks_equal_the_coco_file_and_supervision_takes_them(stills, frames):
    result = pickle.loads(pickle.dumps(vinea.detect(stills / "1.bmp", masks=True)))
    annotations = json.loads((result.folder / "annotations.json").read_text())["annotations"]
    expected = np.array([coco_mask.decode(item["segmentation"]) for item in annotations])
    assert len(expected) > 3
    for boxes in (result.boxes[0], vinea.Detector(masks=True).detect(frames[0])):
        detections = supervision.Detections(**vars(boxes))
        assert detections.mask.dtype == bool
        np.testing.assert_array_equal(detections.mask, expected)
        np.testing.assert_array_equal(detections.area, expected.sum(axis=(1, 2)))


def test_detect_decodes_masks_on_access_and_can_write_no_files(stills, frames):
    tracemalloc.start()
    result = vinea.detect(stills / "1.bmp", masks=True, write_files=False)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < result.boxes[-1].mask.nbytes / 4
    assert [boxes.mask.shape[1:] for boxes in result.boxes[:5]] == [frames[0].shape[:2]]
    assert result.folder is None
    assert list(Path().iterdir()) == []


def test_a_frame_without_bunches_has_an_empty_mask_array():
    boxes = vinea.Detector(masks=True, min_score=0.99).detect(np.zeros((40, 60, 3), np.uint8))
    assert supervision.Detections(**vars(boxes)).mask.shape == (0, 40, 60)


def test_count_without_files_returns_the_values_of_the_files(stretches):
    result = vinea.count(stretches / "1.mp4", write_files=False)
    assert result.folder is None
    assert list(Path().iterdir()) == []

    directory = vinea.count(stretches / "1.mp4").folder
    assert result.summary == json.loads((directory / "summary.json").read_text())
    assert sum(result.count_by_class.values()) == len(result.bunches) == result.count > 0
    rows = csv.DictReader((directory / "bunches.csv").read_text().splitlines())
    for record, row in zip(result.bunches, rows, strict=True):
        for name, value in record.items():
            if isinstance(value, float):
                assert f"{value:.{len(row[name].partition('.')[2])}f}" == row[name]
            else:
                assert row[name] == ("" if value is None else str(value))
    tracks = result.tracks
    width, height = tracks["right"] - tracks["left"], tracks["bottom"] - tracks["top"]
    columns = [*(tracks[name] for name in ("frame", "id", "left", "top")), width, height]
    expected = np.loadtxt(directory / "tracks.txt", delimiter=",")[:, :7]
    np.testing.assert_allclose(np.column_stack([*columns, tracks["score"]]), expected, atol=0.011)


def test_a_callable_detector_is_counted_for_each_class(stills, frames):
    corners = np.array([[100, 100], [300, 100], [500, 300]])
    Path("static").mkdir()
    for number in range(1, 9):
        Path(f"static/{number}.bmp").symlink_to(stills / "1.bmp")

    def detect(frame):
        np.testing.assert_array_equal(frame, frames[0])
        return vinea.Boxes(np.hstack([corners, corners + 80]), 0.9, np.array([0, 1, 1]))

    result = vinea.count("static", detector=detect, classes=["red", "white", "rose"])
    assert result.count_by_class == {"red": 1, "white": 2, "rose": 0}
    assert sorted(bunch["class"] for bunch in result.bunches) == ["red", "white", "white"]
    assert sorted(result.read_tracks()[0].class_id) == [0, 1, 1]


def test_a_callable_detector_can_call_the_library(stretches):
    expected = vinea.count(stretches / "1.mp4", write_files=False).count
    detect = vinea.Detector(min_score=0.25).detect
    assert vinea.count(stretches / "1.mp4", detector=detect).count == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("error_type", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_in_the_detector_propagates(stretches, error_type):
    def detect(frame):
        raise error_type("from the detector")

    with pytest.raises(error_type, match="from the detector"):
        vinea.count(stretches / "1.mp4", detector=detect)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detector": lambda frame: None}, "are of type NoneType"),
        ({"detector": lambda frame: vinea.Boxes([[0.1, 0.1, 0.5, 0.5]], 1, 0)}, "normalized"),
        ({"detector": print, "model": "fast"}, "detector replaces --model"),
        ({"write_files": False, "output": "out"}, "write_files is false"),
        ({"write_files": False, "overlay": True}, "write_files is false"),
    ],
)
def test_invalid_detectors_and_conflicting_options_are_rejected(stretches, options, message):
    with pytest.raises(vinea.InputError, match=message):
        vinea.count(stretches / "1.mp4", **options)
    assert list(Path().iterdir()) == []


def test_the_tracker_returns_tentative_tracks_with_masks_in_the_first_frame(frames):
    assert len(vinea.Tracker().add(frames[0], 0)) == 0
    bunches = vinea.Tracker(masks=True, tentative=True).add(frames[0], 0)
    detections = supervision.Detections(**vars(bunches))
    assert len(detections) > 3
    assert (detections.tracker_id == 0).all()
    assert np.isnan(detections["position"]).all()
    overlaps = supervision.box_iou_batch(supervision.mask_to_xyxy(bunches.mask), bunches.xyxy)
    assert overlaps.diagonal().min() > 0.5


def test_positions_are_in_meters_in_the_camera_frame(frames):
    """A crop that slides over one image is a camera that translates in front of a plane."""
    focal_px, depth_m, step_px, center = 500, 2, 12, np.array([200, 260])
    intrinsics = [[focal_px, 0, center[0]], [0, focal_px, center[1]], [0, 0, 1]]
    tracker = vinea.Tracker(given_boxes=True, intrinsics=intrinsics)
    # The world's z axis points up, as in ROS.
    pose = np.array([[0, 0, 1, 5], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]], float)
    for index in range(20):
        left = step_px * index
        pose[1, 3] = -left * depth_m / focal_px
        xyxy = np.array([[400 - left, 200, 460 - left, 280]])
        frame = frames[0][:, left : left + 600]
        bunches = tracker.add(frame, index / 10, vinea.Boxes(xyxy, 1, 0), pose=pose)
    offset_px = xyxy.reshape(2, 2).mean(axis=0) - 0.5 - center
    expected = [*(offset_px * depth_m / focal_px), depth_m]
    np.testing.assert_allclose(bunches.data["position"], [expected], atol=0.02)
    variances = bunches.data["position_covariance"][0].diagonal()
    assert variances[2] > variances[0] > 0


def test_invalid_intrinsics_and_poses_are_rejected(frames):
    intrinsics = np.array([[500, 0, 480], [0, 500, 270], [0, 0, 1]])
    for invalid in (intrinsics.T, np.eye(3), intrinsics * [[1], [2], [1]], [500, 500, 480, 270]):
        with pytest.raises(vinea.InputError, match="intrinsics"):
            vinea.Tracker(given_boxes=True, intrinsics=invalid)
    with pytest.raises(vinea.InputError, match="needs the tracker's intrinsics"):
        vinea.Tracker(given_boxes=True).add(frames[0], 0, pose=np.eye(4))
    tracker = vinea.Tracker(given_boxes=True, intrinsics=intrinsics)
    tracker.add(frames[0], 0, pose=np.eye(4))
    for pose in (None, np.eye(3), *(np.diag([x, 1, 1, 1]) for x in (2, -1, np.nan))):
        with pytest.raises(vinea.InputError, match="pose must"):
            tracker.add(frames[0], 1, pose=pose)
