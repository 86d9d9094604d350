import csv
import json
import subprocess

import pytest


def make_video(path, frames):
    """A still, noisy wall at 10 Hz."""
    wall = f"color=gray:320x180:r=10,noise=alls=80,scale=640:360,trim=end_frame={frames}"
    encode = ["-c:v", "mpeg4", "-q:v", "2", "-movflags", "faststart"]
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", wall, *encode, path], check=True)


@pytest.fixture
def clip(tmp_path):
    make_video(tmp_path / "row.mp4", 30)
    rows = (f"{frame},-1,{x},100,60,90,0.8\n" for frame in range(1, 31) for x in (100, 400))
    (tmp_path / "boxes.txt").write_text("".join(rows))
    return tmp_path


def test_count_writes_every_file(vinea, clip):
    result = vinea("count", "row.mp4", "--detections", "boxes.txt", "--overlay", "-o", "out")
    assert result.stdout.startswith("2 bunches in 30 frames")
    summary = json.loads((clip / "out/summary.json").read_text())
    assert (summary["count"], summary["frames"]) == (2, 30)
    # The camera stands still.
    (warning,) = summary["warnings"]
    assert warning.startswith("From 0.0 s to 2.9 s no camera poses")
    assert len((clip / "out/tracks.txt").read_text().splitlines()) == 60
    assert len((clip / "out/bunches.csv").read_text().splitlines()) == 3
    report = (clip / "out/report.html").read_text()
    assert report.count('<button><img src="data:image/jpeg') == 2
    assert report.count('alt="The frame at') == 2
    assert (clip / "out/overlay.mp4").stat().st_size > 0


def test_count_with_rows_behind_does_not_warn_of_missing_poses(vinea, clip):
    vinea("count", "row.mp4", "--detections", "boxes.txt", "--rows-behind", "-o", "out")
    assert json.loads((clip / "out/summary.json").read_text())["warnings"] == []


def test_count_of_a_video_that_is_truncated_ends_with_status_3(vinea, clip):
    whole = (clip / "row.mp4").read_bytes()
    (clip / "row.mp4").write_bytes(whole[: len(whole) * 3 // 4])
    vinea("count", "row.mp4", "--detections", "boxes.txt", "-o", "out", status=3)
    summary = json.loads((clip / "out/summary.json").read_text())
    assert summary["count"] == 2
    assert summary["frames"] < 30
    assert "cut short" in summary["warnings"][0]


def test_count_of_one_frame_points_to_detect(vinea, clip):
    make_video(clip / "one.mp4", 1)
    result = vinea("count", "one.mp4", "--detections", "boxes.txt", "-o", "out", status=2)
    assert "vinea detect" in result.stderr
    assert not (clip / "out").exists()


def test_label_boxes_covers_every_frame(vinea, clip):
    (clip / "drawn.txt").write_text("1,-1,100,100,60,90\n21,-1,100,100,60,90\n")
    vinea("label", "boxes", "row.mp4", "--keyframes", "drawn.txt", "-o", "out")
    coco = json.loads((clip / "out/annotations.json").read_text())
    assert [image["id"] for image in coco["images"]] == list(range(1, 31))
    assert all((clip / "out/images" / image["file_name"]).exists() for image in coco["images"])
    assert [box["image_id"] for box in coco["annotations"]] == list(range(1, 31))
    for box in coco["annotations"]:
        assert box["bbox"] == pytest.approx([100, 100, 60, 90], abs=1)


def read_bunches(output_directory):
    return list(csv.DictReader((output_directory / "bunches.csv").read_text().splitlines()))


def test_stretches_add_up_to_the_whole_and_have_sizes(vinea, demo, tmp_path):
    # The demo's camera passes 6 m of row in 10 s.
    video = demo / "video.mp4"
    vinea("count", video, "--end", 4, "-o", "first")
    result = vinea("count", video, "--start", 4, "--length-m", 3.6, "-o", "second")
    first, second = read_bunches(tmp_path / "first"), read_bunches(tmp_path / "second")
    boxes = [(bunch["best_frame"], bunch["x"]) for bunch in first + second]
    assert sorted(boxes) == sorted((row["best_frame"], row["x"]) for row in read_bunches(demo))
    assert [int(bunch["id"]) for bunch in second] == list(range(1, len(second) + 1))
    assert {bunch["length_cm"] for bunch in first} == {""}
    along_m = [float(bunch["along_m"]) for bunch in second if bunch["along_m"]]
    assert (min(along_m), max(along_m)) == pytest.approx((0.15, 3.45), abs=0.3)
    assert all(0 < float(bunch["lab_l"]) < 100 for bunch in second)

    summary = json.loads((tmp_path / "second/summary.json").read_text())
    assert (summary["start_s"], summary["end_s"], summary["length_m"]) == (4, None, 3.6)
    # The camera is 1.1 m from the row.
    assert summary["position_unit_m"] == pytest.approx(1.1, rel=0.1)
    assert summary["count_by_class"] == {"grape": len(second)}
    low, high = summary["count_low"], summary["count_high"]
    assert low <= summary["count"] == len(second) <= high
    assert (f"(likely range {low} to {high})" in result.stdout) == (low < high)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--start 2 --end 1", "--end is 1 s, but must be after the start, 2 s"),
        ("--start 5", "lasts 3.0 s"),
        ("--length-m 0", "--length-m is `0`"),
        ("--length-m 5 --tracker sfm", "--length-m scales the map"),
        ("--embedding e.safetensors", "--embedding is read only by"),
    ],
)
def test_count_rejects_invalid_options(vinea, clip, arguments, message):
    command = ["count", "row.mp4", "--detections", "boxes.txt", *arguments.split(), "-o", "out"]
    assert message in vinea(*command, status=2).stderr
    assert not (clip / "out").exists()


def test_corrections_of_another_version_leave_the_earlier_result_unchanged(vinea, clip):
    command = ["count", "row.mp4", "--detections", "boxes.txt", "-o", "out"]
    vinea(*command)
    summary_text = (clip / "out/summary.json").read_text()
    video_hash = json.loads(summary_text)["correction"]["result"].split("-")[0]
    entry = {"result": f"{video_hash}-{'0' * 16}", "video": "row.mp4", "struck": [1]}
    (clip / "old.json").write_text(json.dumps({"format_version": 1, "corrections": [entry]}))
    assert "or version" in vinea(*command, "--corrections", "old.json", status=2).stderr
    assert (clip / "out/summary.json").read_text() == summary_text
