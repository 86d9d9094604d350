import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

FAST = Path(__file__).resolve().parents[2] / "models/fast.safetensors"
QUICK = ["--teacher", "fast", "--steps", 3, "-o", "out"]


def read_json(path):
    return json.loads(path.read_text())


def test_adapt_takes_videos_frames_and_images_and_self_trains_offline(vinea, row, tmp_path):
    (tmp_path / "other").mkdir()
    shutil.copy(row / "row.mp4", tmp_path / "other")
    inputs = [row / "row.mp4", "other/row.mp4", row / "images/1.jpg"]
    offline = {"HF_HUB_OFFLINE": 1, "HF_HUB_CACHE": tmp_path / "cache", "VINEA_BACKBONES": ""}
    result = vinea("adapt", *inputs, "--steps", 3, "--pictures", 20, "-o", "out", **offline)
    assert "teaches itself" in result.stderr
    assert "VINEA_BACKBONES" in result.stderr

    out = tmp_path / "out"
    summary = read_json(out / "summary.json")
    assert [video["stem"] for video in summary["videos"]] == ["row", "row-2"]
    images = read_json(out / "labels/annotations.json")["images"]
    assert len({image["id"] for image in images}) == len(images) == summary["labelled_images"] <= 21
    assert all((out / "labels/images" / image["file_name"]).exists() for image in images)
    assert "<img" in (out / "report.html").read_text()

    vinea("count", row / "row.mp4", "--model", "out/model.safetensors", "-o", "again")
    assert (out / "count/row-2/tracks.txt").read_text() == (
        tmp_path / "again/tracks.txt"
    ).read_text()


def test_pseudo_labels_are_close_to_ground_truth(vinea, row, tmp_path):
    vinea("adapt", row / "row.mp4", *QUICK)
    predictions = "out/labels/annotations.json"
    frames = {image["id"] for image in read_json(tmp_path / predictions)["images"]}
    rows = (row / "gt.txt").read_text().splitlines(keepends=True)
    (tmp_path / "gt.txt").write_text("".join(r for r in rows if int(r.split(",")[0]) in frames))
    stdout_text = vinea(
        "eval", "boxes", "--truth", "gt.txt", "--found", predictions, "--json"
    ).stdout
    assert json.loads(stdout_text)["precision"] > 0.8
    assert json.loads(stdout_text)["recall"] > 0.7


def test_a_video_without_fruit_leaves_the_model_unchanged(vinea, tmp_path):
    wall = "color=darkgreen:320x180:r=10,noise=alls=80,scale=640:360,trim=end_frame=20"
    ffmpeg = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", wall, "-c:v", "mpeg4", "wall.mp4"]
    subprocess.run(ffmpeg, cwd=tmp_path, check=True)
    assert "too little fruit" in vinea("adapt", "wall.mp4", *QUICK).stdout
    assert (tmp_path / "out/model.safetensors").read_bytes() == FAST.read_bytes()


def test_keyframes_with_random_boxes_leave_the_model_unchanged(vinea, row, tmp_path):
    rng = random.Random(1)
    boxes = [
        f"{frame},-1,{rng.randrange(880)},{rng.randrange(420)},70,110\n"
        for frame in range(1, 31)
        for _ in range(5)
    ]
    (tmp_path / "drawn.txt").write_text("".join(boxes))
    result = vinea("adapt", row / "row.mp4", "--keyframes", "drawn.txt", *QUICK)
    assert "Kept the old model" in result.stdout
    assert (tmp_path / "out/model.safetensors").read_bytes() == FAST.read_bytes()


def test_the_labels_of_an_input_are_used_only_on_request(vinea, row, tmp_path):
    labels = row / "annotations.json"
    given = sorted(box["bbox"] for box in read_json(labels)["annotations"])
    for options, used in [([], False), (["--use-boxes", "--source", labels], True)]:
        vinea("adapt", labels, *options, *QUICK)
        pseudo_labels = read_json(tmp_path / "out/labels/annotations.json")["annotations"]
        assert (sorted(box["bbox"] for box in pseudo_labels) == given) == used


def test_a_killed_run_resumes_to_the_same_result(vinea, program, row, tmp_path):
    arguments = ["adapt", row / "row.mp4", "--teacher", "fast", "--steps", "6"]
    with subprocess.Popen([program, *arguments, "-o", "out"], cwd=tmp_path) as run:
        while run.poll() is None and not any(
            "annotations.json" in files for _, _, files in os.walk(tmp_path / "out")
        ):
            time.sleep(0.02)
        run.kill()
    assert not (tmp_path / "out/model.safetensors").exists()
    assert "Resuming with the labels" in vinea(*arguments, "-o", "out").stderr
    vinea(*arguments, "-o", "whole")
    for name in ["model.safetensors", "summary.json"]:
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_open_model_gets_the_open_teacher(vinea, row, tmp_path):
    adapt = ["adapt", row / "images/1.jpg", "--model", "open", "--steps", 1, "-o", "out"]
    if "teaches itself" in vinea(*adapt).stderr:
        pytest.skip("facebook/dinov2-small cannot be fetched")
    assert read_json(tmp_path / "out/summary.json")["teacher"] == "open-accurate"
    (license_text,) = read_json(tmp_path / "out/labels/annotations.json")["licenses"]
    assert "CC BY 4.0" in license_text["name"]
    assert "NC" not in license_text["name"]
