"""Datumaro is the library behind CVAT's import and export. Run by scripts/check-dataset-tools."""

import shutil

import datumaro as dm
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def get_shapes(item, kind):
    return sorted(
        (entry for entry in item.annotations if entry.type == kind), key=lambda entry: entry.id
    )


@pytest.mark.parametrize("options", [[], ["--cvat"]])
@pytest.mark.parametrize(
    ("file_format", "importer"),
    [("coco", "coco_instances"), ("voc", "voc"), ("mot", "mot_seq"), ("yolo", "yolo")],
)
def test_datumaro_reads_what_vinea_writes(
    file_format, importer, options, tomatoes, vinea, tmp_path
):
    source = tmp_path / "tomatoes.json"
    if file_format == "yolo":
        # Datumaro's YOLO holds boxes only, and needs two splits.
        source.write_text(
            source.read_text()
            .replace('"file_name"', '"split": "val", "file_name"')
            .replace('"val"', '"train"', 3)
        )
        options = [*options, "--no-masks"]
    vinea("convert", source, "--to", file_format, *options, "-o", "out")
    directory = tmp_path / "out"
    if "--cvat" in options:
        directory = tmp_path / "unpacked"
        shutil.unpack_archive(tmp_path / "out/cvat.zip", directory)
    dataset = dm.Dataset.import_from(str(directory), importer)
    classes = dataset.categories()[dm.AnnotationType.label]
    for item, labels in zip(sorted(dataset, key=lambda item: item.id), tomatoes, strict=True):
        assert item.media.data.shape[:2] == labels[0].mask.shape
        for box, label in zip(get_shapes(item, dm.AnnotationType.bbox), labels, strict=True):
            assert box.get_bbox() == pytest.approx(label.box, abs=0.01)
            assert classes[box.label].name == label.name
        if file_format == "coco":
            for mask, label in zip(get_shapes(item, dm.AnnotationType.mask), labels, strict=True):
                assert np.array_equal(mask.image, label.mask)


@pytest.mark.parametrize(
    "exporter", ["coco_instances", "cvat", "voc", "mot_seq_gt", "yolo", "yolo_ultralytics"]
)
def test_vinea_reads_what_datumaro_writes(
    exporter, tomatoes, read_dataset_labels, compute_metrics, tmp_path
):
    names = ["green", "ripe"]
    images = sorted((tmp_path / "images").iterdir())
    items = []
    for number, (image, labels) in enumerate(zip(images, tomatoes, strict=True)):
        annotations = []
        for group, label in enumerate(labels, 1):
            # CVAT gives every shape this attribute.
            rest = {"label": names.index(label.name), "attributes": {"occluded": False}}
            if exporter in ("coco_instances", "cvat"):
                annotations.append(dm.Mask(label.mask, group=group, id=group, **rest))
            else:
                annotations.append(dm.Bbox(*label.box, **rest))
        subset = "val" if exporter == "yolo_ultralytics" and number >= 3 else "train"
        media = dm.Image.from_file(str(image))
        items.append(
            dm.DatasetItem(image.stem, subset=subset, media=media, annotations=annotations)
        )
    dataset = dm.Dataset.from_iterable(items, categories=names)
    options = {"reindex": True} if exporter == "coco_instances" else {}
    dataset.export(str(tmp_path / "export"), exporter, save_media=True, **options)
    archive = shutil.make_archive(str(tmp_path / "export"), "zip", tmp_path / "export")

    for actual, labels in zip(read_dataset_labels(archive), tomatoes, strict=True):
        for read, label in zip(actual, labels, strict=True):
            assert read.name == label.name
            assert read.box == pytest.approx(label.box, abs=0.01)
            if exporter in ("coco_instances", "cvat"):
                assert np.array_equal(read.mask, label.mask)
    assert len(list((tmp_path / "read/images").rglob("*.jpg"))) == len(images)
    # None of them came back as a crowd.
    assert compute_metrics("boxes", archive, archive)["TP"] == sum(map(len, tomatoes))
