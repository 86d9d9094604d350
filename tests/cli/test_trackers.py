import json
import random
from pathlib import Path

import pytest

CLIP = Path(__file__).resolve().parents[3] / "shared/data/clips/pizzutello-a"


@pytest.mark.parametrize("tracker", ["sfm", "deepsort"])
def test_the_papers_trackers_track_ground_truth_boxes(vinea, row, tmp_path, tracker):
    options = ("--detections", row / "gt.txt", "--tracker", tracker)
    vinea("count", row / "row.mp4", *options, "-o", "out")
    predictions = ("--found", "out/tracks.txt", "--json")
    scores = json.loads(vinea("eval", "tracks", "--truth", row / "gt.txt", *predictions).stdout)
    assert scores["IDF1"] > 0.8
    count = json.loads((tmp_path / "out/summary.json").read_text())["count"]
    assert len((tmp_path / "out/bunches.csv").read_text().splitlines()) == count + 1
    assert (tmp_path / "out/report.html").read_text().count(
        '<button><img src="data:image/jpeg'
    ) == count


@pytest.mark.parametrize("tracker", ["sfm", "deepsort"])
def test_the_papers_trackers_cover_every_frame_with_a_model(vinea, row, tmp_path, tracker):
    vinea("count", row / "row.mp4", "--tracker", tracker, "-o", "out")
    rows = (tmp_path / "out/tracks.txt").read_text().splitlines()
    assert {int(line.split(",")[0]) for line in rows} >= set(range(1, 29))


def test_deepsort_reports_when_boxes_move_too_far_for_it(vinea, row):
    result = vinea("count", row / "row.mp4", "--tracker", "deepsort", "--detect-hz", 3)
    assert "the count is probably too low" in result.stderr


def test_a_trained_embedding_serves_deepsort_and_nothing_else(vinea, row):
    video = row / "row.mp4"
    vinea("train-embedding", video, "--steps", 2, "-o", "new")
    own = ("--embedding", "new/embedding.safetensors")
    result = vinea("count", video, "--detections", row / "gt.txt", "--tracker", "deepsort", *own)
    assert "bunches in 30 frames" in result.stdout
    assert "--tracker deepsort" in vinea("count", video, *own, status=2).stderr
    assert "architecture" in vinea("count", video, "--model", own[1], status=2).stderr


@pytest.mark.skipif(not CLIP.exists(), reason=f"{CLIP} is absent")
@pytest.mark.parametrize("tracker", ["sfm", "deepsort"])
def test_the_papers_trackers_track_the_ground_truth_boxes_of_a_real_clip(vinea, tmp_path, tracker):
    rows = [line.split(",") for line in (CLIP / "gt.txt").read_text().splitlines()]
    random.Random(1).shuffle(rows)
    (tmp_path / "boxes.txt").write_text("".join(f"{r[0]},-1,{','.join(r[2:6])}\n" for r in rows))
    options = ("--detections", "boxes.txt", "--tracker", tracker)
    vinea("count", CLIP / "video.mp4", *options, "-o", "out")
    predictions = ("--found", "out/tracks.txt", "--json")
    scores = json.loads(vinea("eval", "tracks", "--truth", CLIP / "gt.txt", *predictions).stdout)
    assert scores["IDF1"] >= 0.7


def test_label_boxes_gives_the_same_boxes_without_images(vinea, row, tmp_path):
    arguments = ["label", "boxes", row / "row.mp4", "--skip", 10]
    vinea(*arguments, "-o", "with")
    vinea(*arguments, "--no-images", "-o", "without")
    assert not (tmp_path / "without/images").exists()
    boxes = (tmp_path / "with/annotations.json").read_text()
    assert "bbox" in boxes
    assert (tmp_path / "without/annotations.json").read_text() == boxes
