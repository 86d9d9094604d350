import json
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from pycocotools.coco import COCO

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def reference():
    return SimpleNamespace(**runpy.run_path(str(HERE / "reference_scores.py")))


@pytest.fixture
def data():
    if not DATA.is_dir():
        pytest.skip(f"the real data is not at {DATA}")
    return DATA


@pytest.fixture
def compute_metrics(vinea):
    def run(kind, ground_truth, predictions, *options):
        result = vinea(
            "eval", kind, "--truth", ground_truth, "--found", predictions, "--json", *options
        )
        return json.loads(result.stdout)

    return run


@pytest.fixture
def assert_agrees():
    def check(actual, reference_result, case=""):
        assert {name: actual[name] for name in reference_result} == pytest.approx(
            reference_result, abs=1e-6
        ), case

    return check


@pytest.fixture
def tomatoes(data, tmp_path):
    """Six real images as tomatoes.json, in two classes. Returns their labels."""
    dataset = json.loads((data / "tomato/test.json").read_bytes())
    dataset["images"] = dataset["images"][:6]
    ids = {image["id"] for image in dataset["images"]}
    dataset["categories"] = [{"id": 1, "name": "green"}, {"id": 2, "name": "ripe"}]
    dataset["annotations"] = [
        label | {"category_id": 1 + label["id"] % 2}
        for label in dataset["annotations"]
        if label["image_id"] in ids
    ]
    (tmp_path / "images").mkdir()
    for image in dataset["images"]:
        shutil.copy(data / "tomato" / image["file_name"], tmp_path / "images")
        image["file_name"] = Path(image["file_name"]).name
    (tmp_path / "tomatoes.json").write_text(json.dumps(dataset))
    return read_labels(tmp_path / "tomatoes.json")


def read_labels(file):
    coco = COCO(file)
    return [
        [
            SimpleNamespace(
                name=coco.cats[label["category_id"]]["name"],
                box=label["bbox"],
                mask=coco.annToMask(label) if label.get("segmentation") else None,
            )
            for label in coco.imgToAnns[image["id"]]
        ]
        for image in sorted(coco.imgs.values(), key=lambda image: Path(image["file_name"]).name)
    ]


@pytest.fixture
def read_dataset_labels(vinea, tmp_path):
    """What vinea reads in a dataset: for each image by name, the labels' name, box and mask."""

    def read(dataset):
        vinea("convert", dataset, "--to", "coco", "-o", "read")
        return [
            labels
            for file in sorted((tmp_path / "read/annotations").iterdir())
            for labels in read_labels(file)
        ]

    return read
