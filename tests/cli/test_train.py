import csv
import hashlib
import http.server
import json
import shutil
import struct
import threading
from pathlib import Path

import pytest

# It holds every weight of its backbone, under the backbone's names, so it can stand in for one.
FAST = Path(__file__).resolve().parents[2] / "models/fast.safetensors"
QUICK = ["--model", "fast", "--batch", 2, "--view-px", 128, "--no-masks", "-o", "out"]


def read_model_description(model):
    with model.open("rb") as file:
        header = json.loads(file.read(*struct.unpack("<Q", file.read(8))))
    return json.loads(header["__metadata__"]["vinea"])


@pytest.fixture
def hub(tmp_path):
    """The settings for a hub on loopback that redirects, and serves one file for any name."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = FAST.read_bytes() if self.path == "/blob" else b""
            self.send_response(200 if body else 404 if "nobody" in self.path else 302)
            self.send_header("Location", "/blob")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": tmp_path / "cache",
            "HF_HUB_OFFLINE": 0,
            "VINEA_BACKBONES": "",
        }
        server.shutdown()


def test_train_starts_from_a_backbone_named_on_the_hub(vinea, row, tmp_path, hub):
    options = ["--backbone", "some/one", "--steps", 2, "--licence", "CC0", "-o", "out"]
    vinea("train", row / "annotations.json", *options, **hub)
    digest = hashlib.sha256(FAST.read_bytes()).hexdigest()
    model = read_model_description(tmp_path / "out/model.safetensors")
    assert model["backbone"] == {"name": "some/one", "sha256": digest}
    assert (model["classes"], model["licence"]) == (["grape"], "CC0")
    assert (tmp_path / "cache/models--some--one/blobs" / digest).exists()
    vinea("detect", row / "images/1.jpg", "--model", "out/model.safetensors", "-o", "found")


def test_a_wrong_or_missing_download_is_rejected_and_not_cached(vinea, row, tmp_path, hub):
    labels = row / "annotations.json"
    assert "wrong SHA-256" in vinea("train", labels, status=2, **hub).stderr
    error = vinea("train", labels, "--backbone", "nobody/has-it", status=2, **hub).stderr
    assert "404" in error
    assert "VINEA_BACKBONES" in error
    assert not (tmp_path / "cache").exists()


def test_fine_tuning_takes_new_classes_and_keeps_the_terms(vinea, row, tmp_path):
    labels = json.loads((row / "annotations.json").read_text())
    labels["categories"].append({"id": 2, "name": "ripe"})
    labels["annotations"][0]["category_id"] = 2
    (tmp_path / "two.json").write_text(json.dumps(labels))
    (tmp_path / "images").symlink_to(row / "images")
    vinea("train", "two.json", "--model", "fast", "--steps", 2, "-o", "out")
    model = read_model_description(tmp_path / "out/model.safetensors")
    assert model["classes"] == ["grape", "ripe"]
    assert model["licence"] == read_model_description(FAST)["licence"]


def test_train_rejects_before_it_starts(vinea, row, tmp_path):
    labels = row / "annotations.json"
    assert "dinov2-small" in vinea("train", labels, "--arch", "yolo", status=2).stderr
    (tmp_path / "alone.json").write_text(labels.read_text())
    assert "1.jpg is missing" in vinea("train", "alone.json", status=2).stderr


def test_yolov5_trains_from_scratch_detects_and_counts_but_has_no_masks(vinea, row):
    train = ["train", row / "annotations.json", "--arch", "yolov5n", "--steps", 2]
    assert "from scratch" in vinea(*train, "--backbone", "some/one", status=2).stderr
    vinea(*train, "-o", "out", HF_HUB_OFFLINE=1)
    model = ["--model", "out/model.safetensors"]
    detect = ["detect", row / "images/1.jpg", *model, "-o", "found"]
    assert not vinea(*detect, "--min-score", 0.001).stdout.startswith("0 ")
    assert vinea("count", row / "row.mp4", *model, "-o", "count").stdout.startswith("0 ")
    error = vinea(*detect, "--masks", status=2).stderr
    assert "yolov5n finds only boxes" in error
    assert "accurate" in error


def test_an_ensemble_member_is_stored_whole_and_must_be_fast(vinea, row, tmp_path):
    train = ["train", row / "annotations.json", "--model", "fast", "--steps", 1, "-o", "out"]
    assert "a small backbone" in vinea(*train, "--partner", "accurate", status=2).stderr
    vinea(*train, "--partner", "fast")
    ensemble_member = read_model_description(tmp_path / "out/model.safetensors")["partner"]
    assert ensemble_member.items() <= read_model_description(FAST).items()
    vinea("detect", row / "images/1.jpg", "--model", "out/model.safetensors", "-o", "found")
    assert json.loads((tmp_path / "found/annotations.json").read_text())["annotations"]


@pytest.fixture
def dataset(vinea, row, tmp_path):
    """A YOLO dataset with four training images and two validation images."""
    labels = json.loads((row / "annotations.json").read_text())
    for image in labels["images"]:
        image["split"] = "val" if image["id"] > 4 else "train"
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    shutil.copytree(row / "images", tmp_path / "images")
    vinea("convert", "labels.json", "--to", "yolo", "-o", "set")
    return "set/data.yaml"


def read_metrics(tmp_path):
    with (tmp_path / "out/metrics.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_val_split_is_scored_reported_and_calibrates_the_threshold(vinea, dataset, tmp_path):
    result = vinea("train", dataset, *QUICK, "--steps", 4, "--validation-interval", 2)
    assert "Step 2, AP50: set/data.yaml" in result.stderr
    scores = [row["AP50 set/data.yaml"] for row in read_metrics(tmp_path)]
    assert [bool(score) for score in scores] == [False, True, False, True]
    best = max(float(score) for score in scores if score)
    assert best > 0.5
    assert float(result.stdout.split("AP50 ")[1].split(",")[0]) == pytest.approx(
        100 * best, abs=0.1
    )
    assert "<polyline" in (tmp_path / "out/report.html").read_text()
    assert (
        "(4 images)" in read_model_description(tmp_path / "out/model.safetensors")["trained_on"][-1]
    )


def test_the_calibrated_threshold_finds_as_many_objects_as_are_labelled(vinea, dataset, tmp_path):
    vinea("train", dataset, *QUICK, "--steps", 0)
    assert read_model_description(tmp_path / "out/model.safetensors")[
        "score_threshold"
    ] != pytest.approx(0.35)
    vinea("detect", "set/images/val", "--model", "out/model.safetensors", "-o", "found")
    predictions = json.loads((tmp_path / "found/annotations.json").read_text())["annotations"]
    expected = sum(len(f.read_text().splitlines()) for f in tmp_path.glob("set/labels/val/*"))
    assert len(predictions) == pytest.approx(expected, abs=2)


def test_no_image_is_both_trained_and_validated_on(vinea, dataset, tmp_path):
    (tmp_path / dataset).write_text("train: images/train\nval: images/train\nnames: [grape]\n")
    vinea("train", dataset, *QUICK, "--steps", 1)
    assert list(read_metrics(tmp_path)[0]) == ["step", "loss"]
    error = vinea("train", dataset, *QUICK, "--validation", dataset, status=2).stderr
    assert "every image of a training set" in error


def test_a_copy_of_a_validation_image_is_not_trained_on(vinea, dataset, tmp_path):
    shutil.copytree(tmp_path / "set", tmp_path / "copy")
    copy = min(tmp_path.glob("copy/images/train/*"))
    (tmp_path / "copy/one.txt").write_text(f"images/train/{copy.name}\n")
    vinea("train", dataset, *QUICK, "--steps", 1, "--validation", "copy/one.txt")
    history = read_model_description(tmp_path / "out/model.safetensors")["trained_on"]
    assert "(3 images)" in history[-1]


def test_images_without_boxes_are_negatives(vinea, dataset, tmp_path):
    shutil.copytree(tmp_path / "set/images/val", tmp_path / "empty")
    train = ["train", "empty", dataset, *QUICK, "--steps", 1, "--no-validate"]
    assert "empty has no boxes, so its images are negatives" in vinea(*train).stderr
    assert read_model_description(tmp_path / "out/model.safetensors")["classes"] == ["grape"]
    assert "no dataset holds boxes" in vinea("train", "empty", *QUICK, status=2).stderr
    assert "there are 2 datasets" in vinea(*train, "--weights", "1", status=2).stderr
    assert "positive numbers" in vinea(*train, "--weights", "1,x", status=2).stderr


def test_training_on_boxes_alone_keeps_the_mask_head(vinea, dataset, tmp_path):
    options = [option for option in QUICK if option != "--no-masks"]
    vinea("train", dataset, *options, "--steps", 2, "--no-validate")
    vinea("detect", "set/images/val", "--masks", "--model", "out/model.safetensors", "-o", "found")
    predictions = json.loads((tmp_path / "found/annotations.json").read_text())["annotations"]
    assert predictions
    assert all(box["segmentation"]["counts"] for box in predictions)


def test_a_model_records_the_terms_of_its_teacher_and_datasets(vinea, dataset, tmp_path):
    with (tmp_path / dataset).open("a") as file:
        file.write("roboflow:\n  license: ODbL\n")
    train = ["train", dataset, "--model", "open", *QUICK[2:], "--steps", 1, "--no-validate"]
    vinea(*train)
    license_text = read_model_description(tmp_path / "out/model.safetensors")["licence"]
    assert "ODbL" in license_text
    assert "NC" not in license_text
    vinea(*train, "--teacher", "fast")
    model = read_model_description(tmp_path / "out/model.safetensors")
    assert "CC BY-NC 4.0 (WGISD)" in model["licence"]
    assert {"name": "set/data.yaml", "licence": "ODbL"} in model["sources"]

    vinea("detect", "images", "--model", "fast", "-o", ".")
    vinea(train[0], "annotations.json", *train[2:])
    assert (
        "CC BY-NC 4.0 (WGISD)"
        in read_model_description(tmp_path / "out/model.safetensors")["licence"]
    )
