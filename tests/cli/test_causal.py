import subprocess

import pytest


def read_track_rows(directory, last_frame):
    rows = (directory / "tracks.txt").read_text().splitlines()
    return [row for row in rows if int(row.split(",")[0]) <= last_frame]


@pytest.mark.parametrize("given", [False, True])
def test_causal_tracks_do_not_depend_on_later_frames(vinea, row, tmp_path, given):
    ground_truth = [line.split(",") for line in (row / "gt.txt").read_text().splitlines()]
    for name, frames in (("short", 16), ("long", 30)):
        (tmp_path / name).mkdir()
        decode = ["-i", row / "row.mp4", "-frames:v", str(frames), tmp_path / name / "%d.bmp"]
        subprocess.run(["ffmpeg", "-v", "error", *decode], check=True)
        # Later scores are higher, which would raise a threshold that looked ahead.
        boxes = [[*box[:6], "0.3" if int(box[0]) <= 16 else "1"] for box in ground_truth]
        lines = [",".join(box) + "\n" for box in boxes if int(box[0]) <= frames]
        (tmp_path / f"{name}.txt").write_text("".join(lines))
        source = ["--detections", f"{name}.txt"] if given else []
        vinea("count", name, "--causal", *source, "--threads", frames // 15, "-o", f"{name}-out")

    early = read_track_rows(tmp_path / "short-out", 16)
    assert len(early) > 30
    assert early == read_track_rows(tmp_path / "long-out", 16)
