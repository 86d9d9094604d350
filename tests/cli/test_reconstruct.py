import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

FILES = ("cameras.bin", "images.bin", "points3D.bin")


@pytest.fixture
def model(vinea, row, tmp_path):
    result = vinea("reconstruct", row / "row.mp4", "--quiet", "--threads", 2, "-o", "model")
    assert result.stdout.startswith("30 of 30 frames posed")
    assert result.stderr == ""
    return tmp_path / "model"


def compute_tracks(vinea, row, directory, *options):
    vinea("count", row / "row.mp4", "--detections", row / "gt.txt", *options, "-o", directory)
    return (directory / "tracks.txt").read_text()


def test_reconstruct_gives_one_model_for_any_threads(vinea, row, model, tmp_path):
    summary = json.loads((model / "summary.json").read_text())
    assert summary["mean_error_px"] < 1
    assert [segment["movement"] for segment in summary["segments"]] == ["walking"]
    assert struct.unpack_from("<Q", (model / "points3D.bin").read_bytes()) == (summary["points"],)
    vinea("reconstruct", row / "row.mp4", "--threads", 1, "-o", "again")
    for name in FILES:
        assert (model / name).read_bytes() == (tmp_path / "again" / name).read_bytes()


def test_reconstruct_reports_when_the_camera_stands_still(vinea, row, tmp_path):
    (tmp_path / "still").mkdir()
    for frame in range(12):
        shutil.copy(row / "images/1.jpg", tmp_path / f"still/{frame}.jpg")
    result = vinea("reconstruct", "still", "-o", "model")
    assert result.stdout.startswith("0 of 12 frames posed")
    assert "From 0.0 s to 1.1 s (frames 1 to 12) the camera stands still" in result.stderr


@pytest.mark.skipif(not shutil.which("colmap"), reason="COLMAP is not installed")
def test_colmap_opens_the_model_and_its_text_counts_the_same(vinea, row, model, tmp_path):
    def colmap(*arguments):
        result = subprocess.run(["colmap", *arguments], capture_output=True, text=True, check=True)
        return result.stdout + result.stderr

    # Filtering recomputes each point's error, from COLMAP's reading of the poses and intrinsics.
    (tmp_path / "filtered").mkdir()
    colmap("point_filtering", "--input_path", model, "--output_path", tmp_path / "filtered")
    analysis = colmap("model_analyzer", "--path", tmp_path / "filtered")
    assert "Registered images: 30" in analysis
    assert int(re.search(r"Points: (\d+)", analysis)[1]) > 1000
    assert float(re.search(r"reprojection error: ([\d.]+)", analysis)[1]) < 1

    text = tmp_path / "text"
    text.mkdir()
    colmap("model_converter", "--input_path", model, "--output_path", text, "--output_type", "TXT")
    actual = compute_tracks(vinea, row, tmp_path / "a", "--tracker", "sfm", "--colmap", text)
    assert actual
    assert actual == compute_tracks(
        vinea, row, tmp_path / "b", "--tracker", "sfm", "--colmap", model
    )


def test_the_documented_colmap_options_are_those_of_colmap_3_13():
    """The expected names are from src/colmap/controllers/option_manager.cc."""
    page = (Path(__file__).parents[2] / "docs/counting.md").read_text()
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    assert re.findall(r"--(\w+\.\w+)", commands) == [
        "ImageReader.single_camera",
        "FeatureExtraction.use_gpu",
        "FeatureMatching.use_gpu",
    ]


@pytest.mark.parametrize("tracker", ["flow", "sfm"])
def test_count_takes_the_model_of_its_own_video_only(vinea, row, demo, model, tmp_path, tracker):
    assert compute_tracks(vinea, row, tmp_path / "own", "--tracker", tracker, "--colmap", model)
    options = ("--detections", row / "gt.txt", "--tracker", tracker, "--colmap", model)
    error = vinea("count", demo / "video.mp4", *options, "-o", "other", status=2)
    assert "not of this video" in error.stderr
    assert not (tmp_path / "other").exists()


def test_label_boxes_propagates_boxes_by_3d_points(vinea, row, model, tmp_path):
    options = ("--keyframes", row / "gt.txt", "--skip", 5, "--colmap", model)
    assert "--geometry sfm" in vinea("label", "boxes", row / "row.mp4", *options, status=2).stderr
    vinea("label", "boxes", row / "row.mp4", *options, "--geometry", "sfm", "-o", "labels")
    actual = ("--found", "labels/annotations.json", "--json")
    coco = json.loads((tmp_path / "labels/annotations.json").read_text())
    assert {box["image_id"] for box in coco["annotations"]} == set(range(1, 31))
    scores = json.loads(vinea("eval", "boxes", "--truth", row / "gt.txt", *actual).stdout)
    assert scores["AP50"] > 0.7
