import json
import zipfile

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


@pytest.fixture
def masks(tmp_path):
    """Lays out one WGISD image. Its masks: a ring with an island, 3x2 px, and an empty one."""
    (tmp_path / "data").mkdir()
    Image.new("RGB", (40, 20)).save(tmp_path / "data/a.jpg")
    (tmp_path / "train.txt").write_text("a\n")
    (tmp_path / "data/a.txt").write_text("0 0.5 0.5 1 1\n0 0.5 0.5 0.1 0.1\n0 0.2 0.2 0.1 0.1\n")
    stack = np.zeros((20, 40, 3), np.uint8)
    stack[:, :, 0] = 1
    stack[2:18, 2:38, 0] = 0
    stack[9:11, 19:22, :2] = 1
    np.savez_compressed(tmp_path / "data/a.npz", stack)
    return stack


def read_masks(directory):
    (file,) = (directory / "annotations").iterdir()
    coco = COCO(file)
    return np.dstack([coco.annToMask(label) for label in coco.anns.values()])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("arrange", [np.ascontiguousarray, np.asfortranarray, np.bool_])
def test_wgisds_masks_load_in_pycocotools(save, arrange, masks, vinea, tmp_path):
    save(tmp_path / "data/a.npz", arrange(masks))
    vinea("convert", "train.txt", "--to", "coco", "-o", "coco")
    assert np.array_equal(read_masks(tmp_path / "coco"), masks)


def test_masks_that_do_not_fit_are_rejected(masks, vinea, tmp_path):
    file = tmp_path / "data/a.npz"
    command = ("convert", "train.txt", "--to", "coco", "-o", "coco")
    file.write_bytes(file.read_bytes()[:150])
    assert "a.npz: is corrupt" in vinea(*command, status=2).stderr
    np.savez(file, masks[:, :, :2])
    assert "holds 2 masks, but a.txt has 3" in vinea(*command, status=2).stderr
    np.savez(file, masks[1:])
    assert "the image's size" in vinea(*command, status=2).stderr


def test_masks_survive_yolo_and_a_zip_without_images(masks, vinea, tmp_path):
    vinea("convert", "train.txt", "--to", "yolo", "--cvat", "-o", "for-cvat")
    with (
        zipfile.ZipFile(tmp_path / "for-cvat/cvat.zip") as whole,
        zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as export,
    ):
        for name in ("data.yaml", "train.txt", "labels/train/a.txt"):
            export.writestr(f"task é/{name}", whole.read(name))
    command = ("convert", "export.zip", "--to", "coco", "-o", "back")
    assert "export.zip/task é/labels/train/a.txt: its image" in vinea(*command, status=2).stderr
    vinea(*command, "--images", "data")
    assert np.array_equal(read_masks(tmp_path / "back"), masks)
    assert (tmp_path / "back/images/train/a.jpg").is_file()


def test_voc_reports_that_it_holds_no_masks(masks, vinea):
    assert "no masks; 3 are left out" in vinea("convert", "train.txt", "--to", "voc").stderr


def test_no_entry_of_a_zip_is_extracted_outside(vinea, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    for entry in ("../out.txt", "a\\..\\..\\out.txt", str(tmp_path / "scratch/out.txt"), link):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.writestr(entry, "..")
        assert "leads outside" in vinea("convert", "a.zip", "--to", "coco", status=2).stderr
        assert not list((tmp_path / "scratch").iterdir())
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes()[:40])
    assert "not a complete zip file" in vinea("convert", "a.zip", "--to", "coco", status=2).stderr


def test_a_sequence_takes_its_frames_from_its_video(vinea, tmp_path, pytestconfig):
    (tmp_path / "row").mkdir()
    (tmp_path / "row/clip.mov").symlink_to(pytestconfig.rootpath / "tests/fixtures/media/hevc.mov")
    (tmp_path / "row/gt.txt").write_text("2,1,1,2,3,4,1,1,1\n")
    vinea("convert", "row", "--to", "coco", "-o", "coco")
    labels = json.loads((tmp_path / "coco/annotations/instances_default.json").read_bytes())
    image = labels["images"][1]
    image_path = Image.open(tmp_path / "coco/images/default" / image["file_name"])
    assert (image["frame"], image["width"], image["height"]) == (2, *image_path.size)
