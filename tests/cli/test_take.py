"""Frame numbering across the chapters of a take and past a directory's unreadable images."""

import json
import shutil
import subprocess

import pytest


def run_ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *arguments], check=True)


def read_summary(output_directory):
    return json.loads((output_directory / "summary.json").read_text())


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """24 lossless frames of a wall that moves 6 px a frame, with the boxes of two bunches on it.

    They are stored whole, as two chapters and as a directory of images.
    """
    directory = tmp_path_factory.mktemp("recording")
    wall = "color=gray:120x45:r=10,noise=alls=100,scale=480:180:flags=neighbor,crop=320:180:6*n:0"
    whole = directory / "whole.mkv"
    run_ffmpeg("-f", "lavfi", "-i", wall, "-frames:v", "24", "-c:v", "ffv1", whole)
    for name, frame_range in [("a.mkv", "end_frame=13"), ("b.mkv", "start_frame=13")]:
        trim = f"trim={frame_range},setpts=PTS-STARTPTS"
        run_ffmpeg("-i", whole, "-vf", trim, "-r", "10", "-c:v", "ffv1", directory / name)
    (directory / "frames").mkdir()
    run_ffmpeg("-i", whole, directory / "frames/%d.png")
    rows = (f"{n},-1,{x - 6 * n},60,40,60,0.8\n" for n in range(1, 25) for x in (170, 270))
    (directory / "boxes.txt").write_text("".join(rows))
    return directory


@pytest.fixture(autouse=True)
def copy_recording(recording, tmp_path):
    shutil.copytree(recording, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("mode", ["--overlay", "--causal", "--tracker=deepsort"])
def test_chapters_give_the_tracks_of_the_whole_recording(vinea, tmp_path, mode):
    vinea("count", "whole.mkv", "--detections", "boxes.txt", mode, "-o", "expected")
    vinea("count", "a.mkv", "b.mkv", "--detections", "boxes.txt", mode, "-o", "actual")
    expected, actual = read_summary(tmp_path / "expected"), read_summary(tmp_path / "actual")
    assert (actual["count"], actual["frames"], actual["video"]) == (2, 24, "a.mkv + b.mkv")
    assert (actual["warnings"], actual["duration_s"]) == (expected["warnings"], 2.4)
    expected_tracks = (tmp_path / "expected/tracks.txt").read_text()
    assert (tmp_path / "actual/tracks.txt").read_text() == expected_tracks


@pytest.mark.parametrize(
    ("second", "message"), [("./a.mkv", "is listed twice"), ("c.mkv", "c.mkv: cannot be read")]
)
def test_a_repeated_or_missing_chapter_is_rejected(vinea, tmp_path, second, message):
    result = vinea("count", "a.mkv", second, "-o", "out", status=2)
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_unreadable_images_keep_their_numbers_in_count(vinea, tmp_path):
    for number in (1, 5, 6, 24):
        (tmp_path / f"frames/{number}.png").write_text("corrupt")
    vinea("count", "frames", "--detections", "boxes.txt", "--rows-behind", "-o", "out", status=3)
    summary = read_summary(tmp_path / "out")
    assert (summary["count"], summary["frames"], summary["last_frame"]) == (2, 20, 24)
    assert len(summary["warnings"]) == 4
    rows = [line.split(",") for line in (tmp_path / "out/tracks.txt").read_text().splitlines()]
    left_edges = {int(row[0]): float(row[2]) for row in rows if row[1] == "1"}
    for number in (2, 4, 7, 23):
        assert left_edges[number] == pytest.approx(170 - 6 * number, abs=1)


@pytest.mark.parametrize("geometry", ["flow", "features", "sfm"])
def test_unreadable_images_keep_their_numbers_in_label_boxes(vinea, tmp_path, geometry):
    (tmp_path / "frames/5.png").write_text("corrupt")
    options = ["--keyframes", "boxes.txt", "--geometry", geometry]
    vinea("label", "boxes", "frames", *options, "-o", "out", status=3)
    coco = json.loads((tmp_path / "out/annotations.json").read_text())
    assert [image["id"] for image in coco["images"]] == [n for n in range(1, 25) if n != 5]
    assert all((tmp_path / "out/images" / image["file_name"]).exists() for image in coco["images"])
    left_edges = [box["bbox"][0] for box in coco["annotations"] if box["image_id"] == 10]
    assert sorted(left_edges) == [110, 210]
