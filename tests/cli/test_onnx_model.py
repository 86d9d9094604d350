"""An ONNX file as the model of each command. tests/python/test_onnx_detector.py has the formats."""

import csv
import json

import pytest


@pytest.fixture
def exported_model(vinea):
    vinea("export", "-o", "best.onnx")
    return "best.onnx"


def test_count_and_survey_give_the_original_models_count(vinea, exported_model, videos):
    for model, output in (("fast", "expected"), (exported_model, "actual")):
        vinea("count", "1.mp4", "--model", model, "-o", output)
    expected, actual = (
        json.loads((videos / name / "summary.json").read_text())["count"]
        for name in ("expected", "actual")
    )
    assert actual == expected > 0

    (videos / "sheet.csv").write_text(
        "block,row,video,length_m,block_length_m\nNorth,1,1.mp4,2,20\n"
    )
    vinea("survey", "sheet.csv", "--model", exported_model, "-o", "survey")
    with (videos / "survey/rows.csv").open(newline="") as file:
        assert [int(row["count"]) for row in csv.DictReader(file)] == [expected]


def test_adapt_takes_it_as_teacher_but_not_as_student(vinea, exported_model, row, tmp_path):
    vinea("adapt", row / "images", "--teacher", exported_model, "--steps", 1, "-o", "out")
    labels = json.loads((tmp_path / "out/labels/annotations.json").read_text())["annotations"]
    assert sum("segmentation" in label for label in labels) > 10

    result = vinea("adapt", row / "images", "--model", exported_model, "-o", "other", status=2)
    assert "an ONNX model cannot be trained" in result.stderr
