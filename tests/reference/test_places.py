"""The default tracker on pizzutello-a, which is development data."""

import runpy
from pathlib import Path

import pytest

BENCHMARK = runpy.run_path(str(Path(__file__).resolve().parents[2] / "benchmarks" / "places.py"))


@pytest.fixture
def clip(data):
    return data / "clips" / "pizzutello-a"


def test_the_authors_detections_give_about_twenty_bunches(clip, tmp_path):
    scores = BENCHMARK["score_tracks"](
        clip, tmp_path / "out", "--detections", clip / "det-authors.txt"
    )
    assert scores["MOTA"] >= 0.66
    assert scores["IDF1"] >= 0.80
    assert scores["HOTA"] >= 0.64
    assert 18 <= scores["count"] <= 23


@pytest.mark.parametrize(
    ("dropped", "jitter", "idf1", "miscount"), [(0, 0, 0.97, 1), (0.3, 0.05, 0.90, 2)]
)
def test_ground_truth_boxes_get_their_ids_back(clip, tmp_path, dropped, jitter, idf1, miscount):
    boxes = BENCHMARK["perturb_boxes"](clip / "gt.txt", tmp_path / "boxes.txt", 0, dropped, jitter)
    scores = BENCHMARK["score_tracks"](clip, tmp_path / "out", "--detections", boxes)
    assert scores["IDF1"] >= idf1
    assert abs(scores["count"] - 20) <= miscount
