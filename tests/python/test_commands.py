import ast
import inspect
import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import vinea

# Keywords that are not options of a command.
PYTHON_KEYWORDS = {"client", "detector", "classes", "write_files"}


@pytest.fixture
def command_line(program):
    return lambda *arguments: subprocess.run([program, *arguments], capture_output=True, text=True)


def read_run_record(directory):
    """Without the directory's own name."""
    run = json.loads(Path(directory, "run.json").read_text())
    run["options"]["output"] = None
    return run


def test_count_is_the_command_lines_with_its_defaults(command_line, row, capfd):
    stdout_text = command_line("count", row / "row.mp4").stdout
    cli_result = Path(stdout_text.split("Results: ")[1].strip())
    result = vinea.count(row / "row.mp4")

    assert result.count > 0
    assert stdout_text.startswith(f"{result.count} bunches in {result.frames} frames")
    assert (result.folder / "tracks.txt").read_text() == (cli_result / "tracks.txt").read_text()
    assert read_run_record(result.folder) == read_run_record(cli_result)
    out, err = capfd.readouterr()
    assert out == ""
    assert "30 of 30 frames" in err
    assert pickle.loads(pickle.dumps(result)) == result
    ids = np.concatenate([boxes.tracker_id for boxes in result.read_tracks()])
    assert set(ids) == set(range(1, result.count + 1))

    for name, parameter in inspect.signature(vinea.count).parameters.items():
        if name not in ("video", "chapters", "config", *PYTHON_KEYWORDS):
            assert (read_run_record(cli_result)["options"][name.replace("_", "-")] or None) == (
                parameter.default or None
            )


@pytest.mark.parametrize("command", ["count", "detect", "adapt", "train", "survey"])
def test_every_option_is_a_keyword_with_help_and_a_type(command_line, command):
    listed = re.findall(r"^ +(?:-\w, +)?--([\w-]+)", command_line(command, "-h").stdout, re.M)
    options = {name.replace("-", "_") for name in listed} - {"help", "template"}
    function = getattr(vinea, command)
    stub = ast.parse(Path(vinea.__file__).with_name("commands.pyi").read_text())
    typed = next(item for item in stub.body if getattr(item, "name", "") == command)
    assert len(options) > 5
    assert options == {item.arg for item in typed.args.kwonlyargs} - PYTHON_KEYWORDS
    assert all(f"    {name}: " in function.__doc__ for name in options)


def test_keywords_reach_the_command_and_win_over_a_config_file(stills):
    Path("c.toml").write_text("seed = 3\nmasks = true\nthreads = 2\n")
    image = os.fsdecode(b"-[\xe9].bmp")
    shutil.copy(stills / "1.bmp", image)
    predictions = vinea.detect(
        image, config="c.toml", masks=False, threads=np.int64(1), min_score=0.5, output="[o]"
    )
    options = read_run_record("[o]")["options"]
    assert [options[name] for name in ("seed", "masks", "threads")] == [3, False, 1]
    assert predictions.folder == Path.cwd() / "[o]"
    assert len(predictions.boxes[0]) > 0
    assert predictions.boxes[0].confidence.min() >= 0.5
    assert (
        pickle.loads(pickle.dumps(predictions)).boxes[0].xyxy == predictions.boxes[0].xyxy
    ).all()


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({}, []),
        ({"min_score": 2}, ["--min-score", "2"]),
        ({"tracker": "best"}, ["--tracker", "best"]),
        ({"model": "none"}, ["--model", "none"]),
        ({"tracker": "sfm", "causal": True}, ["--tracker", "sfm", "--causal"]),
    ],
)
def test_bad_input_raises_the_command_lines_message(command_line, options, arguments):
    with pytest.raises(vinea.InputError) as raised:
        vinea.count("missing.mp4", **options)
    rerun = pickle.loads(pickle.dumps(raised.value))
    assert f"vinea: {rerun}\n" == command_line("count", "missing.mp4", *arguments).stderr
    assert list(Path().iterdir()) == []


def test_count_takes_chapters_as_arguments_or_as_a_list(stretches):
    first, second = stretches / "1.mp4", stretches / "2.mp4"
    Path("none.txt").touch()
    for chapters in [(first, second), ([first, second],)]:
        result = vinea.count(*chapters, detections="none.txt", quiet=True)
        assert (result.summary["video"], result.frames) == ("1.mp4 + 2.mp4", 32)


def test_a_wrong_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="no option `minscore`.*min_score"):
        vinea.count("row.mp4", minscore=0.5)
    with pytest.raises(TypeError, match="takes one value"):
        vinea.count("row.mp4", model=["fast", "accurate"])


def test_a_corrupt_video_is_incomplete_and_warned_of_even_when_quiet(stretches, capfd):
    whole = (stretches / "1.mp4").read_bytes()
    Path("cut.mp4").write_bytes(whole[: len(whole) // 2])
    result = vinea.count("cut.mp4", quiet=True)
    assert not result.complete
    assert capfd.readouterr().err == "".join(f"vinea: warning: {w}\n" for w in result.warnings)


def test_threads_count_concurrently(stretches):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(vinea.count, [stretches / "1.mp4"] * 3))
    assert len({result.folder for result in results}) == 3
    assert len({(result.folder / "tracks.txt").read_text() for result in results}) == 1


def test_evaluate_returns_metrics(row):
    scores = vinea.evaluate("tracks", row / "gt.txt", row / "gt.txt", min_iou=0.9)
    assert (scores["MOTA"], scores["count"]) == (1, scores["true_count"])


@pytest.mark.parametrize(
    "call",
    [
        "count('long.mp4', output='out')",
        "count('long.mp4', detector=vinea.Detector(input_px=240).detect, output='out')",
        "train('{row}/annotations.json', model='fast', steps=100000, output='out')",
    ],
)
def test_other_threads_run_and_ctrl_c_stops_the_work(row, stretches, call):
    loop = ["-stream_loop", "300", "-i", stretches / "1.mp4", "-c", "copy", "long.mp4"]
    subprocess.run(["ffmpeg", "-v", "error", *loop], check=True)
    # The work is still going when the signal comes, and would be for minutes.
    script = f"""
import threading, vinea
try:
    vinea.{call.format(row=row)}
except KeyboardInterrupt:
    print("stopped; threads:", threading.active_count())
print(vinea.count("{stretches}/1.mp4", output="out", quiet=True).frames)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job inherits an ignored SIGINT.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + script
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        try:
            assert any(line.startswith(("Tracking", "Training")) for line in child.stderr)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "stopped; threads: 1\n16\n"
        finally:
            child.kill()
