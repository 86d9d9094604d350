import json
import shutil
from pathlib import Path

import pytest

FAST = Path(__file__).resolve().parents[2] / "models/fast.safetensors"


def compute_ap50(vinea, ground_truth, predictions):
    stdout_text = vinea(
        "eval", "boxes", "--truth", ground_truth, "--found", predictions, "--json"
    ).stdout
    return json.loads(stdout_text)["AP50"]


def test_detect_covers_every_frame_of_a_video(vinea, row, tmp_path):
    vinea("detect", row / "row.mp4", "--min-score", 0.001, "-o", "out")
    predictions = json.loads((tmp_path / "out/annotations.json").read_text())
    assert [image["id"] for image in predictions["images"]] == list(range(1, 31))
    assert compute_ap50(vinea, row / "gt.txt", "out/annotations.json") > 0.75


def test_detect_keeps_the_names_of_images_and_names_a_corrupt_one(vinea, row, tmp_path):
    shutil.copytree(row / "images", tmp_path / "photos")
    (tmp_path / "photos/broken.jpg").write_bytes(b"not a photo")
    assert "broken.jpg" in vinea("detect", "photos", "-o", "out", status=3).stderr
    assert compute_ap50(vinea, row / "annotations.json", "out/annotations.json") > 0.7


@pytest.mark.parametrize("command", ["detect", "count", "adapt"])
def test_bad_input_gets_one_message_and_leaves_nothing(vinea, row, tmp_path, command):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("Row 4, east side\n")
    (tmp_path / "short.safetensors").write_bytes(FAST.read_bytes()[:-1000])
    video = row / "row.mp4"
    for invalid_input, arguments in [
        ("missing.mp4", ["missing.mp4", "-o", "out"]),
        ("empty.mp4", ["empty.mp4", "-o", "out"]),
        ("notes.mp4", ["notes.mp4", "-o", "out"]),
        ("short.safetensors", [video, "--model", "short.safetensors", "-o", "out"]),
        ("notes.mp4", [video, "-o", "notes.mp4/out"]),
    ]:
        error = vinea(command, *arguments, status=2)
        assert len(error.stderr.splitlines()) == 1
        assert invalid_input in error.stderr
        assert not (tmp_path / "out").exists()
