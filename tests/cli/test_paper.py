import csv
import json
import shutil
import tomllib
from pathlib import Path

import pytest

RECIPES = Path(__file__).resolve().parents[2] / "recipes"


@pytest.mark.parametrize(
    ("architecture", "steps", "batch"), [("yolov5n", 400, 8), ("maskrcnn-r18", 120, 2)]
)
def test_the_smallest_of_each_family_overfits_a_few_images(vinea, row, architecture, steps, batch):
    labels = row / "annotations.json"
    schedule = ["--steps", steps, "--batch", batch, "--view-px", 192]
    plain = ["--distortion", 0, "--zoom", 1.4, "--mosaic", 0]
    trained = vinea(
        "train", labels, "--arch", architecture, *schedule, *plain, "-o", "m", status=None
    )
    if "VINEA_BACKBONES" in trained.stderr:
        pytest.skip(trained.stderr)
    assert trained.returncode == 0, trained.stderr
    model = ["--model", "m/model.safetensors"]
    vinea("detect", labels, *model, "--min-score", 0.01, "-o", "found")
    scores = vinea(
        "eval", "boxes", "--truth", labels, "--found", "found/annotations.json", "--json"
    )
    assert json.loads(scores.stdout)["AP50"] > 0.9
    assert "Mask R-CNN" in vinea("detect", labels, *model, "--masks", status=2).stderr


def test_a_changed_recipe_runs_the_whole_system(vinea, row, tmp_path):
    recipe = shutil.copy(RECIPES / "paper-smoke.toml", tmp_path / "mine.toml")
    with recipe.open("a") as file:
        file.write('geometry = "sfm"\nskip = 5\n')
    source = ["--source", row / "annotations.json"]
    vinea("adapt", row / "row.mp4", *source, "--recipe", recipe, "-o", "out")
    out = tmp_path / "out"
    labels = json.loads((out / "labels/annotations.json").read_text())
    assert len(labels["images"]) == 4
    assert labels["annotations"]
    assert all("segmentation" in label for label in labels["annotations"])
    assert all((out / "labels/images" / image["file_name"]).exists() for image in labels["images"])

    vinea("detect", row / "images/1.jpg", "--model", out / "segmenter.safetensors", "--masks")
    model = ["--model", out / "model.safetensors"]
    vinea("count", row / "row.mp4", *model, "--tracker", "sfm", "-o", "again")
    tracks = (out / "count/row/tracks.txt").read_text()
    assert tracks
    assert tracks == (tmp_path / "again/tracks.txt").read_text()


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ('detector = "yolov9"', "yolov5n, yolov5s"),
        ('segmenter = "yolov5n"', "finds only boxes"),
        ("skipp = 3", "`skipp` is not an option"),
        ("skip = 0", "of at least 1"),
    ],
)
def test_a_invalid_recipe_is_rejected_before_any_training(vinea, row, tmp_path, recipe, cause):
    (tmp_path / "mine.toml").write_text(recipe)
    source = ["--source", row / "annotations.json"]
    assert (
        cause in vinea("adapt", row / "row.mp4", *source, "--recipe", "mine.toml", status=2).stderr
    )


def test_the_papers_recipe_needs_a_source(vinea, row):
    assert "--source" in vinea("adapt", row / "row.mp4", "--recipe", "paper", status=2).stderr


def test_the_experiments_run_and_resume(vinea, tmp_path):
    first = vinea("experiments", "--budget", "smoke", "-o", "out")
    sheets = [(tmp_path / f"out/experiment-{number}.csv").read_text() for number in range(1, 8)]
    tables = [list(csv.DictReader(sheet.splitlines())) for sheet in sheets]
    assert [len(table) for table in tables] == [3, 3, 4, 7, 4, 5, 8]
    assert float(tables[6][0]["AP50"]) > 50
    assert (tmp_path / "out/report.html").read_text().count("<svg") == 8

    rerun = vinea("experiments", "--budget", "smoke", "-o", "out")
    assert rerun.stdout == first.stdout
    assert "Training" in first.stderr
    assert "Training" not in rerun.stderr


def test_the_full_recipe_accumulates_and_averages_as_yolov5_does(vinea, row, tmp_path):
    recipe = tomllib.loads((RECIPES / "paper-full.toml").read_text())
    keys = ["detector-batch", "detector-micro-batch", "detector-ema"]
    assert [recipe[key] for key in keys] == [64, 4, 0.9999]
    # The recipe is accepted, and only its backbone is missing.
    offline = {"HF_HUB_OFFLINE": 1, "HF_HUB_CACHE": tmp_path / "cache", "VINEA_BACKBONES": ""}
    options = ["--recipe", "paper-full", "--source", row / "annotations.json"]
    assert "resnet101" in vinea("adapt", row / "row.mp4", *options, status=2, **offline).stderr
