import json

from PIL import Image

ROWS = "1,1,10,10,20,20,1,1,1\n2,1,12,10,20,20,1,1,1\n"


def test_tracks_give_the_documented_metrics_and_no_directory(vinea, tmp_path):
    (tmp_path / "gt.txt").write_text(ROWS)
    (tmp_path / "found.txt").write_text("1,5,10,10,20,20,0.9,-1,-1,-1\n")
    files = ("--truth", "gt.txt", "--found", "found.txt")
    scores = json.loads(vinea("eval", "tracks", *files, "--json").stdout)
    expected = {"MOTA": 0.5, "MOTP": 1, "IDSW": 0, "FP": 0, "FN": 1, "count": 1, "true_count": 1}
    assert {name: scores[name] for name in expected} == expected
    assert "50.00" in vinea("eval", "tracks", *files).stdout
    assert len(list(tmp_path.iterdir())) == 2

    (tmp_path / "found.txt").write_text("")
    assert json.loads(vinea("eval", "tracks", *files, "--json").stdout)["FN"] == 2
    (tmp_path / "found.txt").write_text("1,5,10,10,20,20\n1,5,50,10,20,20\n")
    assert "found.txt, line 2: the id 5" in vinea("eval", "tracks", *files, status=2).stderr


def test_a_directory_of_sequences_has_a_combined_row_and_a_page(vinea, tmp_path):
    for name in ("<b>x", "north"):
        (tmp_path / "truth" / name).mkdir(parents=True)
        (tmp_path / "truth" / name / "gt.txt").write_text(ROWS)
    (tmp_path / "<b>x.txt").write_text(ROWS)
    command = ("eval", "tracks", "--truth", "truth", "--found", ".", "-o", "out")
    assert "no results for the sequence north" in vinea(*command, status=2).stderr
    (tmp_path / "north.txt").write_text("2,5,12,10,20,20\n")
    assert "combined" in vinea(*command).stdout
    page = (tmp_path / "out/report.html").read_text()
    assert "Frames 2 to 2: found track 5" in page
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page


def test_yolo_predictions_are_scored_and_drawn(vinea, tmp_path):
    for directory in ("truth/images", "truth/labels", "predict/labels"):
        (tmp_path / directory).mkdir(parents=True)
    Image.new("RGB", (200, 100)).save(tmp_path / "truth/images/<b>x.png")
    (tmp_path / "truth/labels/<b>x.txt").write_text("0 0.2 0.5 0.2 0.4\n0 0.7 0.5 0.2 0.4\n")
    (tmp_path / "predict/labels/<b>x.txt").write_text("0 0.2 0.5 0.2 0.4 0.9\n")
    result = vinea("eval", "boxes", "--truth", "truth", "--found", "predict", "--json", "-o", "out")
    scores = json.loads(result.stdout)
    assert (scores["precision"], scores["recall"], scores["AP50"]) == (1, 0.5, 51 / 101)
    assert json.loads((tmp_path / "out/scores.json").read_bytes()) == scores
    page = (tmp_path / "out/report.html").read_text()
    assert "1 missed, 0 false, 1 hit" in page
    assert "<polyline" in page
    assert "data:image/jpeg" in page
    assert "<b>x" not in page
