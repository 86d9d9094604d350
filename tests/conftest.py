import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAM = Path(__file__).resolve().parents[1] / "build/release/bin/vinea"


@pytest.fixture
def vinea(tmp_path):
    """Runs the built program in tmp_path, and asserts its exit status unless that is None."""

    def run(*arguments, status=0, **settings):
        result = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {name: str(value) for name, value in settings.items()},
            capture_output=True,
            text=True,
        )
        assert status in (None, result.returncode), result.stderr
        return result

    return run


@pytest.fixture
def program():
    return PROGRAM


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The directory of one run of the demo, with what it printed in printed.txt."""
    directory = tmp_path_factory.mktemp("demo")
    stdout_text = subprocess.check_output([PROGRAM, "demo", "--quiet", "-o", directory])
    (directory / "printed.txt").write_bytes(stdout_text)
    return directory


@pytest.fixture(scope="session")
def stretches(demo, tmp_path_factory):
    """The demo's row in four short videos, 1.mp4 to 4.mp4."""
    directory = tmp_path_factory.mktemp("stretches")
    for number in range(1, 5):
        cut = ["-ss", str(2.4 * (number - 1)), "-t", "1.6", "-i", demo / "video.mp4"]
        encode = ["-vf", "fps=10", "-c:v", "mpeg4", "-q:v", "2", "-movflags", "faststart"]
        subprocess.run(
            ["ffmpeg", "-v", "error", *cut, *encode, directory / f"{number}.mp4"], check=True
        )
    return directory


@pytest.fixture
def videos(stretches, tmp_path):
    """tmp_path, with copies of those videos."""
    return shutil.copytree(stretches, tmp_path, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def row(demo, tmp_path_factory):
    """Two seconds of the demo's row, as row.mp4 with gt.txt, and every fifth frame as a dataset."""
    directory = tmp_path_factory.mktemp("row")
    first, frames = 40, 30
    (directory / "images").mkdir()
    cut = f"trim=start_frame={first}:end_frame={first + frames},setpts=PTS-STARTPTS"
    ffmpeg = ["ffmpeg", "-v", "error", "-i"]
    encode = ["-c:v", "mpeg4", "-q:v", "2", directory / "row.mp4"]
    subprocess.run([*ffmpeg, demo / "video.mp4", "-vf", cut, *encode], check=True)
    every_fifth_frame = ["-vf", r"select=not(mod(n\,5))", "-fps_mode", "passthrough", "-q:v", "2"]
    subprocess.run(
        [*ffmpeg, directory / "row.mp4", *every_fifth_frame, directory / "images/%d.jpg"],
        check=True,
    )

    rows = [line.split(",") for line in (demo / "gt.txt").read_text().splitlines()]
    rows = [
        [int(frame) - first, *rest] for frame, *rest in rows if 0 < int(frame) - first <= frames
    ]
    (directory / "gt.txt").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    labels = {
        "categories": [{"id": 1, "name": "grape"}],
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": 960, "height": 540} for i in range(1, 7)
        ],
        "annotations": [
            {
                "id": i,
                "image_id": row[0] // 5 + 1,
                "category_id": 1,
                "bbox": [*map(float, row[2:6])],
            }
            for i, row in enumerate(rows, 1)
            if row[0] % 5 == 1
        ],
    }
    (directory / "annotations.json").write_text(json.dumps(labels))
    return directory
