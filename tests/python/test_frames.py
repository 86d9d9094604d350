import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import supervision

import vinea


def assert_same(actual, reference_result):
    """Compares within the files' rounding error."""
    np.testing.assert_allclose(actual.xyxy, reference_result.xyxy, atol=0.11)
    np.testing.assert_array_equal(actual.tracker_id, reference_result.tracker_id)


@pytest.fixture(scope="module")
def detector():
    return vinea.Detector()


def test_the_detector_finds_what_detect_does_and_supervision_draws_it(detector, stills, frames):
    predictions = vinea.detect(stills / "1.bmp")
    boxes = pickle.loads(pickle.dumps(detector.detect(frames[0])))
    assert len(boxes) > 3
    assert_same(boxes, predictions.boxes[0])
    assert detector.classes == predictions.classes

    drawn = supervision.BoxAnnotator().annotate(
        frames[0].copy(), supervision.Detections(**vars(boxes))
    )
    left, top = boxes.xyxy[0, :2].astype(int)
    assert (drawn[top, left] != frames[0][top, left]).any()


def test_any_view_gives_the_boxes_of_its_pixels_and_a_crop_is_not_copied(detector, frames):
    crop = frames[0][50:450, 100:800]
    crop.flags.writeable = False
    expected = detector.detect(crop.copy())
    assert len(expected) > 0
    tracemalloc.start()
    predictions = detector.detect(crop)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < crop.nbytes / 10
    views = [crop[..., ::-1].copy()[..., ::-1], crop[::-1].copy()[::-1], np.asfortranarray(crop)]
    with ThreadPoolExecutor(3) as pool:
        for boxes in (predictions, *pool.map(detector.detect, views)):
            np.testing.assert_array_equal(boxes.xyxy, expected.xyxy)


def test_the_tracker_is_the_causal_count_and_keeps_no_frame(stills, frames):
    counted = vinea.count(stills, causal=True, detect_hz=5)
    tracker = vinea.Tracker(detect_hz=5)
    buffer = np.empty_like(frames[0])
    for number, (frame, expected) in enumerate(zip(frames, counted.read_tracks(), strict=True)):
        buffer[:] = frame
        assert_same(tracker.add(buffer, 1000 + number / 10), expected)
        with pytest.raises(vinea.InputError, match="must be later"):
            tracker.add(buffer, 999)
    assert tracker.count == counted.count > 0


def test_the_tracker_tracks_external_boxes(row, frames):
    ground_truth = np.loadtxt(row / "gt.txt", delimiter=",")
    tracker = vinea.Tracker(given_boxes=True, rows_behind=True)
    for number, frame in enumerate(frames, 1):
        xywh = ground_truth[ground_truth[:, 0] == number, 2:6]
        given = supervision.Detections(supervision.xywh_to_xyxy(xywh))
        shown = tracker.add(frame, number / 15, given if number % 2 == 0 else None)
    overlaps = supervision.box_iou_batch(shown.xyxy, given.xyxy)
    assert (overlaps.max(axis=1) > 0.5).sum() >= 0.7 * len(given)
    assert tracker.count <= len(set(ground_truth[:, 1]))


def make_grid_boxes(count):
    corners = np.array([(index % 20, index // 20) for index in range(count)]) * 24
    return vinea.Boxes(np.hstack([corners, corners + 20]), 1, 0)


@pytest.mark.parametrize("interval", [1000 / 240, 1000 / 30, 1e9 / 30])
def test_timestamps_in_smaller_units_than_seconds_are_rejected(frames, interval):
    tracker = vinea.Tracker(given_boxes=True)
    tracker.add(frames[0], 0)
    tracker.add(frames[1], interval)
    for index in (2, 3):
        with pytest.raises(vinea.InputError, match="time_s rose by .* must be in seconds"):
            tracker.add(frames[index], index * interval)


def test_the_tracker_continues_after_pauses(frames):
    tracker = vinea.Tracker(given_boxes=True)
    for time_s in (0, 60, 60.1, 120):
        tracker.add(frames[0], time_s)
    with pytest.raises(vinea.InputError, match="must be in seconds"):
        tracker.add(frames[0], 180)
    for index in range(1, 12):
        tracker.add(frames[0], 180 + index / 10, make_grid_boxes(3))
    assert tracker.count == 3


@pytest.mark.parametrize(("interval_s", "box_count"), [(3.5, 3), (0.3, 300)])
def test_sparse_frames_and_dense_boxes_are_counted(frames, interval_s, box_count):
    tracker = vinea.Tracker(given_boxes=True, min_score=0.8)
    for index in range(6):
        tracker.add(frames[0], index * interval_s, make_grid_boxes(box_count))
    assert tracker.count == box_count


@pytest.mark.parametrize(
    ("xyxy", "confidence", "message"),
    [
        ([[0, 0, 9, 9]] * 10_001, 1, "10001 boxes, which is past the limit of 10000"),
        ([[0, 0, 2e6, 9]], 1, "past 1,000,000 px"),
        ([[0.1, 0.2, 0.3, 0.4]], 1, "normalized coordinates"),
        ([[0, 0, 9, 9]], np.nan, "score is not finite"),
        ([[0, 0, 9, 9]], [1, 1], "confidence must have a value for each of 1 boxes"),
    ],
)
def test_invalid_given_boxes_are_rejected(frames, xyxy, confidence, message):
    tracker = vinea.Tracker(given_boxes=True)
    with pytest.raises(vinea.InputError, match=message):
        tracker.add(frames[0], 0, vinea.Boxes(np.array(xyxy), confidence, 0))
    assert len(tracker.add(frames[0], 0, make_grid_boxes(1))) == 0


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (900, 1, 3), (17, 33, 3)])
def test_frames_of_any_shape_are_taken(detector, shape):
    frame = np.zeros(shape, np.uint8)
    tracker = vinea.Tracker(given_boxes=True)
    assert (detector.detect(frame).xyxy <= np.add(shape[1::-1] * 2, 0.01)).all()
    assert [len(tracker.add(frame, time_s)) for time_s in (0, 1)] == [0, 0]


def test_bad_frames_options_and_boxes_are_rejected(detector, frames):
    frame = frames[0]
    for bad in (None, frame[..., 0], frame / 255, frame[:0], frame.transpose(2, 0, 1)):
        with pytest.raises(vinea.InputError, match="a frame"):
            detector.detect(bad)
    with pytest.raises(vinea.InputError, match="min_score is `2`, but must be"):
        vinea.Detector(min_score=2)
    with pytest.raises(vinea.InputError, match="no such model"):
        vinea.Tracker("slow")
    with pytest.raises(vinea.InputError, match="finds its own boxes"):
        vinea.Tracker().add(frame, 0, detector.detect(frame))
    for xyxy in ([[9, 9, 1, 1]], [[0, 0, np.nan, 5]]):
        with pytest.raises(vinea.InputError, match="left, top, right and bottom"):
            vinea.Tracker(given_boxes=True).add(frame, 0, vinea.Boxes(np.array(xyxy), 1, 0))
