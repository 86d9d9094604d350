"""Location metadata in copied images, confinement of image paths, and unpacked zip files."""

import io
import json
import os
import struct
import subprocess
import zipfile

import pytest
from PIL import Image, PngImagePlugin

LOCATION = b"41.7512N"
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><GPSLatitude>%b</GPSLatitude></x:xmpmeta>' % LOCATION
GPS_TAG, MAKE_TAG, ORIENTATION_TAG, XMP_TAG = 0x8825, 271, 274, 700


def save_located_image(path, orientation=1, byte_order="<", **options):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[MAKE_TAG] = "camera"
    exif[ORIENTATION_TAG] = orientation
    exif.get_ifd(GPS_TAG)[18] = LOCATION.decode()
    if path.suffix == ".tif":
        exif[XMP_TAG] = XMP
    png_text = PngImagePlugin.PngInfo()
    png_text.add_itxt("XML:com.adobe.xmp", XMP.decode())
    image = Image.radial_gradient("L").resize((96, 64)).convert("RGB")
    image.save(path, exif=exif.tobytes(), xmp=XMP, pnginfo=png_text, **options)
    assert path.read_bytes().count(LOCATION) == 2
    path.with_suffix(".txt").write_text("0 0.5 0.5 0.3 0.5\n")


def assert_only_location_is_removed(original_path, copy_path):
    assert LOCATION not in copy_path.read_bytes()
    Image.open(copy_path).verify()
    original, copy = Image.open(original_path), Image.open(copy_path)
    assert GPS_TAG not in copy.getexif()
    for tag in (MAKE_TAG, ORIENTATION_TAG):
        assert copy.getexif().get(tag) == original.getexif().get(tag)
    assert copy.tobytes() == original.tobytes()


def test_convert_strips_location_without_reencoding(vinea, tmp_path):
    (tmp_path / "set").mkdir()
    options_by_name = {
        "little-endian.jpg": {},
        "big-endian.jpg": {"byte_order": ">", "progressive": True},
        "motion.jpg": {"restart_marker_rows": 1},
        "a.png": {},
        "b.webp": {},
        "c.tif": {},
    }
    for name, options in options_by_name.items():
        save_located_image(tmp_path / "set" / name, **options)
    with (tmp_path / "set/motion.jpg").open("ab") as file:
        file.write(b"\0\0\0\x18ftypmp42" + LOCATION)
    vinea("convert", "set", "--to", "yolo", "-o", "out")
    for name in options_by_name:
        copy_path = tmp_path / "out/images/train" / name
        assert_only_location_is_removed(tmp_path / "set" / name, copy_path)


def make_box(box_type, payload):
    return struct.pack(">I4s", 8 + len(payload), box_type) + payload


def add_heif_items(heif, items):
    """Adds items, as pairs of type and data, to a file whose meta box has iloc before iinf."""
    iloc, pitm, mdat = (heif.index(name) - 4 for name in (b"iloc", b"pitm", b"mdat"))
    items = [(b"hvc1", heif[mdat + 8 :]), *items]

    def make_header(offset):
        locations = struct.pack(">IHH", 0, 0x4400, len(items))
        entries = struct.pack(">IH", 0, len(items))
        for item_id, (item_type, data) in enumerate(items, 1):
            locations += struct.pack(">HHHII", item_id, 0, 1, offset, len(data))
            entries += make_box(b"infe", struct.pack(">B3xHH4s2x", 2, item_id, 0, item_type))
            offset += len(data)
        meta = heif.index(b"meta") - 4
        boxes = make_box(b"iloc", locations) + make_box(b"iinf", entries) + heif[pitm:mdat]
        return heif[:meta] + make_box(b"meta", heif[meta + 8 : iloc] + boxes)

    header = make_header(len(make_header(0)) + 8)
    return header + make_box(b"mdat", b"".join(data for _, data in items))


def test_convert_strips_location_from_heif(vinea, tmp_path, pytestconfig):
    save_located_image(tmp_path / "a.jpg")
    exif = struct.pack(">I", 6) + Image.open(tmp_path / "a.jpg").info["exif"]
    (tmp_path / "a.jpg").unlink()
    heif = (pytestconfig.rootpath / "tests/fixtures/media/odd.heic").read_bytes()
    located = add_heif_items(heif, [(b"Exif", exif), (b"mime", XMP)]) + make_box(b"mpvd", LOCATION)
    # A .hif file is copied, like an .avif file, where a .heic file is saved as a JPEG.
    (tmp_path / "a.hif").write_bytes(located)
    vinea("convert", ".", "--to", "yolo", "-o", "out")
    copy = (tmp_path / "out/images/train/a.hif").read_bytes()
    assert LOCATION not in copy
    assert b"camera" in copy
    assert copy.startswith(located[: located.index(exif)])


def test_convert_copies_an_image_whose_gps_offset_is_corrupt(vinea, tmp_path):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, GPS_TAG, 4, 1, 2**31, 8)
    Image.new("RGB", (8, 8), "red").save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "a.txt").write_text("")
    vinea("convert", ".", "--to", "yolo", "-o", "out")
    copy = Image.open(tmp_path / "out/images/train/a.jpg")
    assert copy.tobytes() == Image.open(tmp_path / "a.jpg").tobytes()


def test_adapt_strips_location_and_keeps_orientation(vinea, tmp_path):
    (tmp_path / "set").mkdir()
    names = ["a.jpg", "b.png"]
    for name in names:
        save_located_image(tmp_path / "set" / name, orientation=6)
    options = ["--use-boxes", "--teacher", "fast", "--refine", "none", "--steps", 1]
    vinea("adapt", "set", *options, "-o", "out")
    for name in names:
        copy_path = tmp_path / "out/labels/images" / name
        assert_only_location_is_removed(tmp_path / "set" / name, copy_path)


@pytest.fixture
def private_image(tmp_path):
    """An image outside the empty dataset directory set/."""
    (tmp_path / "set").mkdir()
    (tmp_path / "private").mkdir()
    path = tmp_path / "private/secret.jpg"
    Image.new("RGB", (40, 20)).save(path)
    return path


def make_coco(file_name):
    return json.dumps({"images": [{"id": 1, "file_name": file_name}]})


@pytest.mark.parametrize("is_absolute", [False, True])
@pytest.mark.parametrize("label_format", ["coco", "cvat", "subset", "labelme", "list", "mot"])
def test_image_path_outside_the_dataset_is_rejected(
    label_format, is_absolute, private_image, vinea, tmp_path
):
    directory = private_image.parent if is_absolute else "../private"
    name = f"{directory}/secret.jpg"
    (tmp_path / "set/seqinfo.ini").write_text(f"imDir={directory}")
    file, text = {
        "coco": ("a.json", make_coco(name)),
        "cvat": ("a.xml", f'<annotations><image name="{name}"/></annotations>'),
        "subset": (
            "a.xml",
            f'<annotations><image name="secret" subset="{directory}"/></annotations>',
        ),
        "labelme": ("a.json", json.dumps({"shapes": [], "imagePath": name})),
        "list": ("train.txt", name),
        "mot": ("gt.txt", "1,1,2,2,5,5"),
    }[label_format]
    (tmp_path / "set" / file).write_text(text)
    command = ("convert", f"set/{file}", "--to", "coco", "-o", "out")
    error = vinea(*command, status=2).stderr
    assert str(private_image.parent) in error
    assert "is outside the dataset" in error
    vinea(*command, "--images", "private")
    assert len(list((tmp_path / "out/images").rglob("*.jpg"))) == 1


@pytest.mark.parametrize("link", ["secret.jpg", "images"])
@pytest.mark.parametrize("label_format", ["coco", "yolo"])
def test_link_outside_the_dataset_is_not_copied(link, label_format, private_image, vinea, tmp_path):
    (tmp_path / "set" / link).symlink_to(
        private_image.parent if link == "images" else private_image
    )
    if label_format == "coco":
        (tmp_path / "set/annotations.json").write_text(make_coco("secret.jpg"))
    elif link == "images":
        (tmp_path / "set/labels").mkdir()
    else:
        (tmp_path / "set/secret.txt").write_text("")
    for command in (["convert", "set", "--to", "coco"], ["adapt", "set"]):
        assert f"a link to {private_image}" in vinea(*command, status=2).stderr
    vinea("convert", "set", "--to", "coco", "--images", "private", "-o", "out")
    assert (tmp_path / "out/images/default/secret.jpg").is_file()


def test_data_yaml_names_roots_except_in_a_zip(private_image, vinea, tmp_path):
    yaml = f"train: {private_image.parent}\nnames: [grape]\n"
    (tmp_path / "set/data.yaml").write_text(yaml)
    vinea("convert", "set", "--to", "coco", "-o", "out")
    assert (tmp_path / "out/images/train/secret.jpg").is_file()
    for name, text in {"data.yaml": yaml, "a.json": make_coco(str(private_image))}.items():
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.writestr(name, text.replace("}]", '}], "image_id": 1'))
        error = vinea("convert", "a.zip", "--to", "coco", status=2).stderr
        assert str(private_image.parent) in error


@pytest.fixture
def scratch_directory(tmp_path):
    """A TMPDIR, for reading a.zip."""
    image = io.BytesIO()
    Image.new("RGB", (40, 20)).save(image, "JPEG")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for index in range(500):
            archive.writestr(f"{index}.jpg", image.getvalue())
        archive.writestr("0.txt", "")
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def test_killed_zip_read_leaves_no_directory(program, scratch_directory, tmp_path):
    process = subprocess.Popen(
        [program, "detect", "a.zip"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch_directory)},
        stderr=subprocess.PIPE,
    )
    while process.poll() is None and not any(scratch_directory.glob("*/0.jpg")):
        pass
    process.kill()
    # The watchdog holds stderr open until it has finished.
    process.communicate()
    assert process.returncode == -9
    assert not list(scratch_directory.iterdir())


def test_zip_read_removes_stale_directories(vinea, scratch_directory):
    for name in ("vinea-zip-stale", "unrelated"):
        (scratch_directory / name).mkdir()
        (scratch_directory / name / "a.txt").write_text("")
    vinea("convert", "a.zip", "--to", "coco", TMPDIR=scratch_directory)
    assert [path.name for path in scratch_directory.iterdir()] == ["unrelated"]
