"""The files of tests/fixtures/stored/, as they are and as a newer version would mark them."""

import json
import lzma
import re
import shutil
from pathlib import Path

import pytest

VERSIONS = sorted((Path(__file__).parents[1] / "fixtures/stored").glob("[0-9]*"))
CHECKPOINT = "out/.vinea-work/checkpoints/training"
TRAIN = "train photos --model model.safetensors --steps 1 -o out"


@pytest.fixture(params=VERSIONS, ids=lambda directory: directory.name)
def stored(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    (tmp_path / CHECKPOINT).parent.mkdir(parents=True)
    for name in ["model.safetensors", CHECKPOINT]:
        packed = tmp_path / f"{Path(name).name}.xz"
        (tmp_path / name).write_bytes(lzma.decompress(packed.read_bytes()))
    return tmp_path


def test_a_stored_model_detects(vinea, stored):
    vinea("detect", "photos/a.jpg", "--model", "model.safetensors", "-o", "found")
    predictions = json.loads((stored / "found/annotations.json").read_text())["annotations"]
    # All of its weights are near zero, and so are its logits.
    assert max(box["score"] for box in predictions) == pytest.approx(0.5, abs=0.05)


def test_a_stored_checkpoint_resumes_even_after_an_error_in_the_command(vinea, stored):
    invalid_arguments = TRAIN.replace("photos", "slip").split()
    shutil.copytree(stored / "photos", stored / "slip")
    (stored / "slip/a.jpg").write_bytes((stored / "slip/a.jpg").read_bytes()[:700])
    assert "restarts from step 0" in vinea(*invalid_arguments, status=2).stderr
    message = vinea(*TRAIN.split()).stderr
    assert "Resuming training from step 1" in message
    assert "Training:" not in message


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("model.safetensors", "detect photos --model model.safetensors"),
        (CHECKPOINT, TRAIN),
        ("annotations.json", "convert annotations.json --to voc"),
        ("corrections.json", "count row.mp4 --corrections corrections.json"),
        ("survey/run.json", "count row.mp4 -o survey"),
        ("survey/count/index.msgpack", "survey sheet.csv -o survey"),
    ],
)
def test_a_newer_file_is_rejected_and_left_unchanged(name, command, vinea, stored):
    newer, changes = re.subn(
        rb'(format_version[\\": ]*)([1-8\x01-\x08])',
        # Version 9, as a digit or as a MessagePack integer.
        lambda match: match[1] + (b"9" if match[2].isdigit() else b"\x09"),
        (stored / name).read_bytes(),
    )
    assert changes == 1
    (stored / name).write_bytes(newer)
    assert "newer vinea" in vinea(*command.split(), status=2).stderr
    assert (stored / name).read_bytes() == newer
