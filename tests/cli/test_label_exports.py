"""Label files as annotation tools export them."""

import base64
import io
import json
import zipfile

import pytest
from PIL import Image

BOX = [40, 20, 40, 60]
YOLO_BOX = "0 0.3 0.5 0.2 0.6"
RED, BLUE = (255, 0, 0), (0, 0, 255)


@pytest.fixture
def write_files(tmp_path):
    """Writes files under set/. A tuple is the color of a 200x100 image, and a dict is JSON."""

    def write(files):
        for name, content in files.items():
            path = tmp_path / "set" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, tuple):
                Image.new("RGB", (200, 100), content).save(path)
            else:
                path.write_text(content if isinstance(content, str) else json.dumps(content))

    return write


@pytest.fixture
def convert(vinea, tmp_path):
    """Converts set/ to COCO, and returns the labels by split."""

    def run(*options):
        vinea("convert", "set", "--to", "coco", "-o", "out", *options)
        return {
            file.stem.removeprefix("instances_"): json.loads(file.read_bytes())
            for file in (tmp_path / "out/annotations").iterdir()
        }

    return run


@pytest.fixture
def get_error(vinea):
    return lambda path="set": vinea("convert", path, "--to", "coco", status=2).stderr


def get_boxes(labels):
    return [[round(value, 3) for value in label["bbox"]] for label in labels["annotations"]]


def get_values(entries, key):
    return [entry.get(key) for entry in entries]


def read_color(path):
    return tuple(255 * (value > 127) for value in Image.open(path).getpixel((0, 0)))


def make_coco(categories=({"id": 0, "name": "grape"},), **fields):
    return {
        "categories": categories,
        "images": [{"id": 0, "file_name": "a.jpg", "width": 200, "height": 100}],
        "annotations": [{"id": 0, "image_id": 0, "category_id": 0, "bbox": BOX} | fields],
    }


def make_voc(source=""):
    return (
        f"<annotation><source><database>{source}</database></source><object><name>grape</name>"
        "<bndbox><xmin>41</xmin><ymin>21</ymin><xmax>81</xmax><ymax>81</ymax></bndbox>"
        "</object></annotation>"
    )


def make_cvat_task(size, start=0, step=1, extra=""):
    return (
        f"<task>{extra}<size>{size}</size><mode>interpolation</mode>"
        f"<start_frame>{start}</start_frame><frame_filter>step={step}</frame_filter>"
        "<original_size><width>200</width><height>100</height></original_size></task>"
    )


def make_cvat_box(attribute):
    return f'<box {attribute} xtl="40" ytl="20" xbr="80" ybr="80"/>'


def make_cvat_xml(meta, body):
    return {"annotations.xml": f"<annotations><meta>{meta}</meta>{body}</annotations>"}


@pytest.mark.parametrize("root", ["grapes", "grape"])
def test_roboflow_root_category_is_not_a_class(root, write_files, convert):
    categories = [
        {"id": 0, "name": root, "supercategory": "none"},
        {"id": 1, "name": "grape", "supercategory": root},
    ]
    for split in ("train", "valid"):
        labels = make_coco(categories, category_id=1)
        write_files({f"{split}/_annotations.coco.json": labels, f"{split}/a.jpg": RED})
    splits = convert()
    assert sorted(splits) == ["train", "valid"]
    for labels in splits.values():
        assert get_values(labels["categories"], "name") == ["grape"]
        assert get_values(labels["annotations"], "category_id") == [1]


@pytest.mark.parametrize(
    ("files", "expected_box"),
    [
        ({"a.xml": make_voc("roboflow.com"), "a.jpg": RED}, BOX),
        ({"labels/a.xml": make_voc(), "data/a.png": RED}, [41, 21, 40, 60]),
        ({"labels.json": make_coco(), "data/a.jpg": RED}, BOX),
        ({"a.txt": YOLO_BOX, "a.jpg": RED}, BOX),
    ],
    ids=["roboflow-voc", "fiftyone-voc", "fiftyone-coco", "roboflow-darknet"],
)
def test_split_directories_are_read(files, expected_box, write_files, convert, tmp_path):
    for split in ("train", "Validation"):
        write_files({f"{split}/{name}": content for name, content in files.items()})
    assert {split: get_boxes(labels) for split, labels in convert().items()} == {
        "train": [expected_box],
        "Validation": [expected_box],
    }
    assert list(convert("--split", "val")) == ["Validation"]
    assert len(list((tmp_path / "out/images/Validation").rglob("a.*"))) == 1


def test_cvat_project_images_come_from_their_subset(write_files, convert, tmp_path):
    body = "".join(
        f'<image name="a.jpg" subset="{subset}" width="200" height="100"/>'
        for subset in ("Train", "Test", "Absent")
    )
    write_files(make_cvat_xml("", body) | {"images/Train/a.jpg": RED, "images/Test/a.jpg": BLUE})
    convert()
    copies = (tmp_path / "out/images").glob("*/a.jpg")
    assert {path.parent.name: read_color(path) for path in copies} == {"Train": RED, "Test": BLUE}


@pytest.mark.parametrize("as_images", [False, True])
def test_cvat_frames_follow_start_frame_and_step(as_images, write_files, convert, tmp_path):
    frames = (5, 15, 25)
    boxes = "".join(make_cvat_box(f'frame="{frame}"') for frame in frames)
    body = f'<track id="0" label="grape">{boxes}</track>'
    if as_images:
        box = make_cvat_box('label="grape"')
        body = "".join(f'<image name="frame_{frame:06}">{box}</image>' for frame in frames)
    write_files(make_cvat_xml(make_cvat_task(3, start=5, step=10), body))
    write_files({f"images/frame_{frame:06}.PNG": RED for frame in frames})
    labels = convert()["default"]
    assert get_values(labels["images"], "frame") == [6, 16, 26]
    assert get_boxes(labels) == [BOX] * 3
    for name in get_values(labels["images"], "file_name"):
        assert read_color(tmp_path / "out/images/default" / name) == RED


def test_cvat_project_tracks_stay_in_their_task(write_files, convert, tmp_path):
    # Frame numbers continue within a subset, and restart in the next.
    tasks = [(1, "Test", 0, BLUE), (2, "Train", 0, RED), (3, "Train", 1, BLUE)]
    meta = body = ""
    for task_id, subset, frame, color in tasks:
        meta += make_cvat_task(1, extra=f"<id>{task_id}</id><subset>{subset}</subset>")
        box = make_cvat_box(f'frame="{frame}"')
        body += f'<track id="{task_id}" label="grape" task_id="{task_id}">{box}</track>'
        write_files({f"images/{subset}/frame_{frame:06}.PNG": color})
    write_files(make_cvat_xml(f"<project><tasks>{meta}</tasks></project>", body))
    splits = convert()
    assert get_boxes(splits["Test"]) == [BOX]
    assert get_boxes(splits["Train"]) == [BOX] * 2
    images = splits["Train"]["images"]
    assert get_values(images, "frame") == [1, 1]
    copies = [tmp_path / "out/images/Train" / image["file_name"] for image in images]
    assert [read_color(path) for path in copies] == [RED, BLUE]


def test_cvat_ellipse_is_an_instance(write_files, convert):
    ellipse = '<ellipse label="grape" cx="60" cy="50" rx="30" ry="20" rotation="90"/>'
    write_files(make_cvat_xml("", f'<image name="a" width="200" height="100">{ellipse}</image>'))
    labels = convert()["default"]
    assert get_boxes(labels) == [BOX]
    assert labels["annotations"][0]["area"] == pytest.approx(3.1416 * 30 * 20, rel=0.01)


@pytest.mark.parametrize("masks", ["--masks", "--no-masks"])
def test_cvat_rotation_applies_to_boxes_only(masks, write_files, convert):
    labels = make_coco(bbox=[30, 30, 60, 40], segmentation=[], attributes={"rotation": 90.0})
    polygon = {"id": 1, "bbox": BOX, "segmentation": [[40, 20, 80, 20, 80, 80]]}
    labels["annotations"].append(labels["annotations"][0] | polygon)
    write_files({"annotations/instances_default.json": labels})
    assert get_boxes(convert(masks)["default"]) == [BOX, BOX]


def test_coco_for_cvat_has_ids_from_one_and_keyframes(write_files, vinea, tmp_path):
    write_files({"result.json": make_coco(track_id=4), "images/a.jpg": RED})
    vinea("convert", "set", "--to", "coco", "--cvat", "-o", "out")
    with zipfile.ZipFile(tmp_path / "out/cvat.zip") as archive:
        labels = json.loads(archive.read("annotations/instances_default.json"))
    assert get_values(labels["categories"], "id") == [1]
    assert labels["annotations"][0]["category_id"] == 1
    assert labels["annotations"][0]["attributes"] == {"track_id": 4, "keyframe": True}


def test_two_names_do_not_share_one_image(write_files, vinea):
    labels = make_coco()
    labels["images"] = [{"id": i, "file_name": f"row{i}/a.jpg"} for i in range(2)]
    write_files({"annotations.json": labels, "images/a.jpg": RED})
    assert "2 of the 2 images came without" in vinea("convert", "set", "--to", "coco").stderr


POLYGON = "0 0.2 0.2 0.4 0.2 0.4 0.8 0.2 0.8"


@pytest.mark.parametrize(
    ("shape", "rows", "scores", "track_ids"),
    [
        ("[2, 2]", [f"{YOLO_BOX} 0.3 0.2 0.3 0.8"], [None], [None]),
        ("[2, 3]", [f"{YOLO_BOX} 0.3 0.2 2 0 0 0"], [None], [None]),
        ("[1, 3]", [f"{YOLO_BOX} 0.3 0.2 0.9 0.8 3"], [0.8], [3]),
        ("", [f"{YOLO_BOX} 0.3 0.2 1 0.3 0.8 2"], [None], [None]),
        ("", [f"{YOLO_BOX} 0.91 1", f"{YOLO_BOX} 0.8 1"], [0.91, 0.8], [1, 1]),
        ("", [f"{YOLO_BOX} 0.91 1", f"{YOLO_BOX} 0.8 17"], [0.91, 0.8], [1, 17]),
        ("", [f"{YOLO_BOX} 0", f"{YOLO_BOX} 2", YOLO_BOX], [None] * 3, [0, 2, None]),
        ("", [f"{YOLO_BOX} 1", f"{YOLO_BOX} 0.5"], [1, 0.5], [None, None]),
        ("", [f"{POLYGON} 0.91 1", f"{POLYGON} 0.8 2"], [0.91, 0.8], [1, 2]),
        ("", [f"{POLYGON} 1", f"{POLYGON} 2"], [None, None], [1, 2]),
    ],
)
def test_ultralytics_rows(shape, rows, scores, track_ids, write_files, convert):
    write_files(
        {
            "data.yaml": f"val: images\ntrain: images\nnames: [grape]\nkpt_shape: {shape}\n",
            "images/a.jpg": RED,
            "labels/a.txt": "\n".join(rows),
        }
    )
    labels = convert()["train"]
    assert get_boxes(labels) == [BOX] * len(rows)
    assert get_values(labels["annotations"], "score") == scores
    assert get_values(labels["annotations"], "track_id") == track_ids
    assert bool(labels["annotations"][0]["segmentation"]) == rows[0].startswith(POLYGON)


@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("a", "1a2b3c4d-a"),
        ("row 1", "1a2b3c4d__row%201"),
        ("1a2b3c4d-a", "a"),
        ("IMG_1", "img_1"),
        ("a", "a.jpg"),
        ("a", "a_jpg.rf.0123abcd"),
        ("train/a", "a"),
    ],
)
def test_renamed_yolo_label_is_paired(image, label, write_files, convert):
    write_files({f"images/{image}.jpg": RED, f"labels/{label}.txt": YOLO_BOX})
    assert [get_boxes(labels) for labels in convert().values()] == [[BOX]]


def test_renamed_yolo_label_is_paired_with_given_images(write_files, convert):
    write_files({"../originals/a.jpg": RED, "labels/1a2b3c4d-a.txt": YOLO_BOX})
    assert get_boxes(convert("--images", "originals")["default"]) == [BOX]


@pytest.mark.parametrize(
    ("image", "labels"),
    [("a", ["b"]), ("a", ["11111111-a", "22222222-a"]), ("20260101-a", ["20260102-a"])],
)
def test_unmatched_yolo_labels_are_rejected(image, labels, write_files, get_error):
    write_files({f"images/{image}.jpg": RED} | {f"labels/{name}.txt": YOLO_BOX for name in labels})
    error = get_error()
    assert all(f"labels/{name}.txt" in error for name in labels)


def encode_png(size, value):
    buffer = io.BytesIO()
    Image.new("L", size, value).save(buffer, "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


def make_labelme(*shapes, **fields):
    return {
        "shapes": [{"label": "grape", "group_id": None} | shape for shape in shapes],
        "imagePath": "a.jpg",
        "imageData": None,
        "imageWidth": 200,
        "imageHeight": 100,
    } | fields


RECTANGLE = {"shape_type": "rectangle", "points": [[80, 80], [40, 20]]}


def test_labelme_shapes(write_files, convert):
    labels = make_labelme(
        RECTANGLE,
        {"shape_type": "polygon", "points": [[120, 20], [160, 20], [140, 70]]},
        {"shape_type": "circle", "points": [[50, 50], [56, 58]]},
        {"shape_type": "mask", "points": [[5, 6], [8, 7]], "mask": encode_png((4, 2), 1)},
        {"shape_type": "point", "points": [[1, 1]]},
        {"points": [[0, 0], [10, 0], [10, 10], [0, 10]], "group_id": 0},
        {"points": [[20, 0], [30, 0], [30, 10], [20, 10]], "group_id": 0},
    )
    write_files({"a.json": labels, "a.jpg": RED})
    labels = convert()["default"]
    expected = [BOX, [120, 20, 40, 50], [40, 40, 20, 20], [5, 6, 4, 2], [0, 0, 30, 10]]
    assert get_boxes(labels) == expected
    areas = get_values(labels["annotations"], "area")
    assert areas == pytest.approx([2400, 1000, 314, 8, 200], rel=0.02)


@pytest.mark.parametrize(
    "files",
    [
        {"b.json": make_labelme(RECTANGLE), "b.jpg": RED},
        {"labels/a.json": make_labelme(RECTANGLE, imagePath="..\\raw\\a.jpg"), "raw/a.jpg": RED},
        {"a.json": make_labelme(RECTANGLE, imageData=encode_png((200, 100), 9))},
    ],
    ids=["renamed", "relative", "embedded"],
)
def test_labelme_image_is_found(files, write_files, convert, tmp_path):
    write_files(files)
    labels = convert()["default"]
    assert get_boxes(labels) == [BOX]
    path = tmp_path / "out/images/default" / labels["images"][0]["file_name"]
    assert Image.open(path).size == (200, 100)


@pytest.mark.parametrize(
    ("tool", "name", "content"),
    [
        ("Label Studio", "a.json", [{"annotations": [{"result": [{"original_width": 200}]}]}]),
        ("Label Studio", "a.json", [{"image": "a.jpg", "label": [{"original_width": 200}]}]),
        ("VIA", "a.json", {"a.jpg900": {"regions": [{"shape_attributes": {"name": "rect"}}]}}),
        ("VIA", "a.csv", "filename,file_size,region_shape_attributes\na.jpg,900,{}\n"),
    ],
)
def test_unsupported_export_is_named(tool, name, content, write_files, get_error):
    write_files({name: content, "a.jpg": RED})
    for path in ("set", f"set/{name}"):
        assert f"export the labels from {tool}" in get_error(path)


@pytest.mark.parametrize(
    ("row", "message"),
    [("1,1,0.2,0.2,0.2,0.6", "look like fractions"), ("0,1,40,20,40,60", "frames count from 1")],
)
def test_mot_units_are_checked(row, message, write_files, vinea):
    write_files({"gt.txt": "1,1,40,20,40,60", "tracks.txt": row})
    command = ("eval", "tracks", "--truth", "set/gt.txt", "--found", "set/tracks.txt")
    assert message in vinea(*command, status=2).stderr


def test_coco_fractions_are_rejected(write_files, get_error):
    write_files({"annotations.json": make_coco(bbox=[0.2, 0.2, 0.2, 0.6])})
    assert "look like fractions" in get_error()


def test_results_of_another_image_size_are_rejected(write_files, vinea):
    results = make_coco()
    results["images"][0] |= {"width": 400, "height": 200}
    write_files({"truth.json": make_coco(), "results.json": results})
    command = ("eval", "boxes", "--truth", "set/truth.json", "--found", "set/results.json")
    assert "but 400x200 px in set/results.json" in vinea(*command, status=2).stderr
