import json
import re


def read_track_ids(path):
    return {line.split(",")[1] for line in path.read_text().splitlines()}


def test_demo_counts_within_a_tenth_and_prints_what_its_files_hold(demo):
    stdout_text = (demo / "printed.txt").read_text()
    counted, true_count = map(int, re.findall(r": +(\d+) bunches", stdout_text))
    assert abs(counted - true_count) <= true_count / 10
    assert true_count == len(read_track_ids(demo / "gt.txt")) >= 30
    assert counted == len(read_track_ids(demo / "tracks.txt"))
    assert counted == json.loads((demo / "summary.json").read_text())["count"]
    assert (demo / "report.html").read_text().count("<figure data-stretch") == counted
    assert (demo / "video.mp4").stat().st_size > 0
