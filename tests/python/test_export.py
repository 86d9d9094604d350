import json
import lzma
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pycocotools.mask
import pytest

import vinea


def run_exported_model(file, frame):
    session = onnxruntime.InferenceSession(file)
    return session.run(None, {"image": frame[None, ..., ::-1]})


def test_the_file_is_standard_and_gives_vineas_boxes(frames):
    vinea.run("export", output="fast.onnx")
    file = onnx.load("fast.onnx")
    onnx.checker.check_model(file, full_check=True)
    assert [item.domain for item in file.opset_import] == [""]
    # Products with signed weights of over 7 bits saturate on a CPU without VNNI.
    signed = [item for item in file.graph.initializer if item.data_type == onnx.TensorProto.INT8]
    assert max(np.abs(onnx.numpy_helper.to_array(item).astype(int)).max() for item in signed) == 63
    metadata = {item.key: item.value for item in file.metadata_props}
    assert (json.loads(metadata["classes"]), metadata["precision"]) == (["grape"], "int8")

    height, width = 512, 896
    assert (
        height % int(metadata["side_multiple_px"]) == width % int(metadata["side_multiple_px"]) == 0
    )
    detector = vinea.Detector(input_px=(height * width) ** 0.5)
    for frame in frames[::10]:
        expected = detector.detect(frame[:height, :width])
        boxes, scores, classes = run_exported_model("fast.onnx", frame[:height, :width])
        assert len(boxes) > 3
        np.testing.assert_allclose(boxes, expected.xyxy, atol=1)
        np.testing.assert_allclose(scores, expected.confidence, atol=0.01)
        np.testing.assert_array_equal(classes, expected.class_id)
    leaves = np.full((480, 640, 3), (40, 120, 60), np.uint8)
    shapes = [item.shape for item in run_exported_model("fast.onnx", leaves)]
    assert shapes == [(0, 4), (0,), (0,)]


def test_8_bit_weights_are_exported_unsigned():
    packed = Path(__file__).parents[1] / "fixtures/stored/1/model.safetensors.xz"
    Path("old.safetensors").write_bytes(lzma.decompress(packed.read_bytes()))
    vinea.run("export", model="old.safetensors", output="old.onnx")
    types = {item.data_type for item in onnx.load("old.onnx").graph.initializer}
    assert onnx.TensorProto.UINT8 in types
    assert onnx.TensorProto.INT8 not in types


def test_float_is_near_int8_and_nothing_is_overwritten(frames):
    frame = frames[0][:512, :896]
    vinea.run("export", output="out")
    vinea.run("export", output="out")
    vinea.run("export", output="out", precision="float")
    assert sorted(item.name for item in Path("out").iterdir()) == [
        "model.earlier-1.onnx",
        "model.onnx",
    ]
    assert "QuantizeLinear" not in {item.op_type for item in onnx.load("out/model.onnx").graph.node}
    best = run_exported_model("out/model.onnx", frame)[0][0]
    assert (
        np.abs(run_exported_model("out/model.earlier-1.onnx", frame)[0] - best).max(axis=1).min()
        < 4
    )

    Path("mine.safetensors").write_text("weights")
    with pytest.raises(vinea.InputError, match="the extension .onnx"):
        vinea.run("export", output="mine.safetensors")


def test_exported_masks_match_those_of_label_masks(frames):
    vinea.run("export", output="masks.onnx", masks=True)
    onnx.checker.check_model(onnx.load("masks.onnx"), full_check=True)
    frame = frames[0][:512, :896]
    boxes, _, _, masks, regions = run_exported_model("masks.onnx", frame)
    assert len(boxes) == len(masks) == len(regions) > 3

    cv2.imwrite("frame.png", frame)
    annotations = [
        {"id": index, "image_id": 1, "category_id": 1, "bbox": [x, y, right - x, bottom - y]}
        for index, (x, y, right, bottom) in enumerate(boxes.tolist(), 1)
    ]
    images = [{"id": 1, "file_name": "frame.png", "width": 896, "height": 512}]
    categories = [{"id": 1, "name": "grape"}]
    dataset = {"images": images, "annotations": annotations, "categories": categories}
    Path("boxes.json").write_text(json.dumps(dataset))
    vinea.run("label masks", "boxes.json", refine="none", output="labels")
    labels = json.loads(Path("labels/annotations.json").read_text())["annotations"]

    ious = []
    for mask, (left, top, right, bottom), label in zip(masks, regions, labels, strict=True):
        scale_x, scale_y = (right - left) / mask.shape[1], (bottom - top) / mask.shape[0]
        to_frame = [[scale_x, 0, left + (scale_x - 1) / 2], [0, scale_y, top + (scale_y - 1) / 2]]
        actual = cv2.warpAffine(mask, np.array(to_frame), (896, 512)) > 0.5
        expected = pycocotools.mask.decode(label["segmentation"]) > 0
        ious.append((actual & expected).sum() / (actual | expected).sum())
    assert np.median(ious) > 0.85

    leaves = np.full((480, 640, 3), (40, 120, 60), np.uint8)
    assert run_exported_model("masks.onnx", leaves)[3].shape == (0, 64, 64)
    with pytest.raises(vinea.InputError, match="--masks needs non-maximum suppression"):
        vinea.run("export", output="other.onnx", masks=True, suppress=False)
