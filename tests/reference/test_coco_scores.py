import copy
import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

SIZE = (160, 200)


def encode_compressed_rle(pixels):
    rle = coco_mask.encode(np.asfortranarray(pixels, dtype=np.uint8))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def encode_uncompressed_rle(pixels):
    flat = pixels.ravel(order="F")
    changes = np.flatnonzero(np.diff(flat, prepend=0))
    return {"size": list(SIZE), "counts": np.diff([0, *changes, flat.size]).tolist()}


def rasterize_polygons(polygons):
    return coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(polygons, *SIZE)))


def make_random_box(rng):
    """On a coarse grid, so that overlaps tie, and fall on the thresholds and on 32² and 96²."""
    return [
        *(rng.integers(-1, 10, 2) * 8).tolist(),
        *rng.choice([8, 16, 32, 40, 96, 120], 2).tolist(),
    ]


def make_random_polygons(rng, box):
    x, y, w, h = box
    if rng.random() < 0.5:
        return [[x, y, x + w, y, x + w, y + h, x, y + h]]
    corners = np.array([[0, 0], [0.5, 0], [1, 0], [1, 1], [0.5, 1], [0, 1]])
    return [
        ((corners + rng.normal(0, spread, corners.shape)) * [w, h] + [x, y]).ravel().tolist()
        for spread in (0.05, 0.2)[: rng.integers(1, 3)]
    ]


def make_random_case(seed):
    rng = np.random.default_rng(seed)
    classes = rng.choice(20, rng.integers(1, 4), replace=False).tolist()
    images = rng.choice(50, rng.integers(1, 7), replace=False).tolist()
    ground_truth, predictions = [], []

    def add_result(image, category, box):
        score = round(rng.random(), 1 if seed % 2 else 6)
        mask = encode_compressed_rle(rasterize_polygons(make_random_polygons(rng, box)))
        predictions.append(
            {"image_id": image, "category_id": category, "bbox": box, "score": score}
            | {"segmentation": mask}
        )

    for image in images:
        for _ in range(rng.choice([0, 1, 4, 12])):
            box, category, crowd = (
                make_random_box(rng),
                int(rng.choice(classes)),
                rng.random() < 0.15,
            )
            polygons = make_random_polygons(rng, box)
            pixels = rasterize_polygons(polygons)
            encodings = [polygons, encode_compressed_rle(pixels), encode_uncompressed_rle(pixels)]
            ground_truth.append(
                {
                    "id": len(ground_truth) + 1,
                    "image_id": image,
                    "category_id": category,
                    "bbox": box,
                }
                | {"iscrowd": int(crowd), "area": int(pixels.sum())}
                | {"segmentation": encodings[rng.integers(3)]}
            )
            for _ in range(rng.integers(3)):
                shift = rng.integers(-1, 2, 4) * 4 if seed % 3 else rng.uniform(-4, 4, 4)
                add_result(image, category, (box + shift).tolist())
        for _ in range(120 if seed % 20 == 0 else rng.choice([0, 3])):
            add_result(image, int(rng.choice(classes)), make_random_box(rng))
    add_result(images[0], classes[0], make_random_box(rng))
    rng.shuffle(predictions)
    dataset = {
        "annotations": ground_truth,
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "height": SIZE[0], "width": SIZE[1]} for i in images
        ],
        "categories": [{"id": i, "name": f"kind {i}"} for i in classes],
    }
    return dataset, predictions


def test_200_random_cases(compute_metrics, reference, assert_agrees, tmp_path):
    for seed in range(200):
        ground_truth, predictions = make_random_case(seed)
        (tmp_path / "truth.json").write_text(json.dumps(ground_truth))
        ignore_classes = seed % 10 == 3
        for kind in ("boxes", "masks"):
            if kind == "masks" and seed % 4 == 1:
                for result in predictions:
                    del result["bbox"]
            (tmp_path / "found.json").write_text(json.dumps(predictions))
            files = (tmp_path / "truth.json", tmp_path / "found.json")
            reference_result, hits = reference.coco_scores(kind, *files, ignore_classes)
            actual = compute_metrics(kind, *files, *["--ignore-classes"] * ignore_classes)
            assert_agrees(
                actual,
                reference_result if seed % 20 == 0 else reference_result | hits(),
                f"{kind} {seed}",
            )


def convert_wgisd_to_coco(listing, with_masks):
    """Converted without vinea, so that its reading of WGISD is checked too."""
    images, annotations = [], []
    for stem in listing.read_text().split():
        image = listing.parent / "data" / f"{stem}.jpg"
        width, height = Image.open(image).size
        images.append(
            {"id": len(images) + 1, "file_name": image.name, "width": width, "height": height}
        )
        masks = np.load(image.with_suffix(".npz"))["arr_0"] if with_masks else None
        for i, (_, x, y, w, h) in enumerate(np.loadtxt(image.with_suffix(".txt"), ndmin=2)):
            corners = np.clip([x - w / 2, y - h / 2, x + w / 2, y + h / 2], 0, 1)
            left, top, right, bottom = corners * [width, height, width, height]
            box = [left, top, right - left, bottom - top]
            label = {"id": len(annotations) + 1, "image_id": len(images), "category_id": 1}
            label |= {"bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            if with_masks:
                label["segmentation"] = encode_compressed_rle(masks[:, :, i])
                label["area"] = int(coco_mask.area(label["segmentation"]))
            annotations.append(label)
    return {
        "images": images,
        "annotations": annotations,
        "categories": [{"id": 1, "name": "grape"}],
    }


def convert_to_results(predictions, ground_truth):
    ids = {image["file_name"].split("/")[-1]: image["id"] for image in ground_truth["images"]}
    names = {image["id"]: image["file_name"].split("/")[-1] for image in predictions["images"]}
    return [
        copy.deepcopy(label) | {"image_id": ids[names[label["image_id"]]], "category_id": 1}
        for label in predictions["annotations"]
    ]


def add_ellipses(predictions):
    """Gives each box the ellipse inside it as its mask."""
    sizes = {image["id"]: (image["height"], image["width"]) for image in predictions["images"]}
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = (np.stack([np.cos(angles), np.sin(angles)], 1) + 1) / 2
    for label in predictions["annotations"]:
        outline = (circle * label["bbox"][2:] + label["bbox"][:2]).ravel().tolist()
        (rle,) = coco_mask.frPyObjects([outline], *sizes[label["image_id"]])
        label["segmentation"] = {"size": rle["size"], "counts": rle["counts"].decode()}


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("wgisd/test.txt", ["boxes"]),
        ("wgisd/test_masked.txt", ["masks"]),
        ("tomato/test.json", ["boxes", "masks"]),
    ],
)
def test_real_detections(
    name, kinds, data, vinea, compute_metrics, reference, assert_agrees, tmp_path
):
    labels = data / name
    if "masks" in kinds and labels.suffix == ".txt":
        # NumPy takes half a second for each image's masks.
        (tmp_path / "data").symlink_to(labels.parent / "data")
        stems = labels.read_text().split()[::5]
        labels = tmp_path / "some.txt"
        labels.write_text("\n".join(stems))
    if labels.suffix == ".txt":
        ground_truth = convert_wgisd_to_coco(labels, "masks" in kinds)
    else:
        ground_truth = json.loads(labels.read_bytes())
    (tmp_path / "truth.json").write_text(json.dumps(ground_truth))
    vinea("detect", labels, "--min-score", "0.001", "-o", "found")
    predictions = json.loads((tmp_path / "found/annotations.json").read_bytes())
    assert len(predictions["annotations"]) > len(ground_truth["annotations"])
    for kind in kinds:
        if kind == "masks":
            add_ellipses(predictions)
            (tmp_path / "found/annotations.json").write_text(json.dumps(predictions))
        reference_result, _ = reference.coco_scores(
            kind, tmp_path / "truth.json", convert_to_results(predictions, ground_truth)
        )
        assert reference_result["AR100"] > 0
        assert_agrees(
            compute_metrics(kind, labels, "found/annotations.json"), reference_result, kind
        )
