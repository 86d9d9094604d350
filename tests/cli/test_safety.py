"""Interruptions, a full disk, odd names and private tags. benchmarks/kills.py kills at random."""

import base64
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

SMALL = Path(__file__).parents[1] / "fixtures/stored/1"


@pytest.fixture
def small(tmp_path):
    shutil.copy(SMALL / "row.mp4", tmp_path)
    shutil.copytree(SMALL / "photos", tmp_path / "photos")
    return tmp_path


def read_files(directory):
    return {file: file.read_bytes() for file in directory.rglob("*") if file.is_file()}


def interrupt_command(command, directory, when):
    # A shell's background job ignores Ctrl-C, and so would what it starts.
    with subprocess.Popen(["env", "--default-signal=INT", *command], cwd=directory) as run:
        while run.poll() is None and not any(directory.glob(when)):
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)
    assert run.returncode != 0


def test_the_same_command_resumes_without_being_told_the_directory(vinea, program, small):
    train = ["train", "photos", "--model", "fast", "--steps", "2"]
    interrupt_command([program, *train], small, "vinea-train-*/.vinea-work/checkpoints/training")
    (directory,) = small.glob("vinea-train-*")
    assert [file.name for file in directory.iterdir()] == [".vinea-work"]
    assert "Resuming training" in vinea(*train, "--threads", 1).stderr
    expected = ["metrics.csv", "model.safetensors", "report.html", "run.json"]
    assert sorted(file.name for file in directory.iterdir()) == expected


@pytest.mark.parametrize(
    "command", ["count row.mp4 --overlay", "convert photos --to coco --cvat", "label masks photos"]
)
def test_a_full_disk_leaves_the_earlier_result_whole(command, vinea, program, small):
    vinea(*command.split(), "-o", "out")
    before = read_files(small / "out")
    max_bytes = max(len(data) for file, data in before.items() if file.name != "run.json") - 1
    # Python ignores SIGXFSZ, so the child's writes past the limit fail as on a full disk.
    result = subprocess.run(
        [program, *command.split(), "-o", "out"],
        cwd=small,
        capture_output=True,
        text=True,
        restore_signals=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes)),
    )
    assert result.returncode == 1
    assert "cannot be written" in result.stderr
    assert read_files(small / "out") == before


def test_an_output_in_the_inputs_directory_loses_no_input(vinea, small):
    (small / "tracks.txt").write_text("1,-1,20,20,50,50\n")
    (small / "row.mp4").rename(small / "overlay.mp4")
    before = read_files(small)
    result = vinea("count", "overlay.mp4", "--detections", "tracks.txt", "--overlay", "-o", ".")
    assert "earlier/1" in result.stderr
    for name in ["overlay.mp4", "tracks.txt"]:
        assert (small / "earlier/1" / name).read_bytes() == before[small / name]


@pytest.mark.parametrize("name", ["-y %d: fila nº 3 葡萄", "=1+1 <b>x"])
def test_any_name_is_a_files_name_and_stays_text(name, vinea, small):
    (small / "row.mp4").rename(small / f"{name}.MP4")
    vinea("count", "--overlay", "-o", f"./{name}", "--", f"{name}.MP4")
    summary = json.loads((small / name / "summary.json").read_text())
    assert (summary["video"], summary["frames"]) == (f"{name}.MP4", 8)
    assert (small / name / "overlay.mp4").stat().st_size > 0
    assert "<b>x" not in (small / name / "report.html").read_text()
    cells = (small / name / "bunches.csv").read_text()
    assert f'"\'{name}.MP4"' in cells


def test_no_report_contains_the_location_of_a_video_or_an_image(vinea, small):
    tag = ["-metadata", "location=+41.7512+012.7034/", "-c", "copy", "placed.mov"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", "row.mp4", *tag], cwd=small, check=True)
    exif = Image.Exif()
    exif.get_ifd(0x8825)[18] = "41.7512"
    Image.open(SMALL / "photos/a.jpg").save(small / "photos/a.jpg", exif=exif)
    assert all(b"41.7512" in (small / name).read_bytes() for name in ["placed.mov", "photos/a.jpg"])
    vinea("count", "placed.mov", "--overlay", "-o", "out/count")
    vinea("detect", "photos", "--min-score", 0.2, "-o", "out/found")
    vinea("eval", "boxes", "--truth", "photos", "--found", "out/found", "-o", "out/eval")
    written = b"".join(read_files(small / "out").values())
    images = [base64.b64decode(text) for text in re.findall(rb"base64,([\w+/=]+)", written)]
    assert len(images) > 2
    assert not any(b"41.7512" in data for data in [written, *images])


def test_adapt_does_not_resume_with_labels_that_were_corrected_since(vinea, program, small):
    boxes = [f"0 0.{index} 0.5 0.1 0.4\n" for index in range(1, 6)]
    (small / "photos/a.txt").write_text("".join(boxes))
    adapt = ["adapt", "photos", "--use-boxes", "--teacher", "fast", "--steps", "2", "-o", "out"]
    interrupt_command([program, *adapt], small, "out/.vinea-work/checkpoints/*/annotations.json")
    (small / "photos/a.txt").write_text("".join(boxes[:3]))
    assert "Resuming" not in vinea(*adapt).stderr
    assert len(json.loads((small / "out/labels/annotations.json").read_text())["annotations"]) == 3


def test_a_library_in_the_working_directory_is_never_loaded(vinea, program, small):
    """An untrusted dataset could hold one. These are no libraries, so loading one would fail."""
    for library in (program.parents[3] / ".env/lib").glob("*.so*"):
        (small / library.name).write_text("not a library")
    assert (small / "libstdc++.so.6").exists()
    vinea("train", "photos", "--model", "fast", "--steps", 1)
    script = "import vinea; vinea.count('row.mp4')"
    settings = os.environ | {"PYTHONPATH": str(program.parents[1] / "python")}
    subprocess.run([sys.executable, "-c", script], cwd=small, env=settings, check=True)
