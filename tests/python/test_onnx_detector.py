"""ONNX files as --model. The graphs here have the interface of Ultralytics' exports."""

import json
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import vinea

CLASSES = {0: "grape", 1: "l'uva, 葡萄"}
# Center x, center y, width, height and two scores. The first two boxes have an IoU of 0.82.
ANCHORS = [
    [100, 160, 40, 20, 0.9, 0.3],
    [104, 160, 40, 20, 0.8, 0.1],
    [100, 160, 40, 20, 0.2, 0.7],
    [310, 150, 40, 20, 0.4, 0.0],
    [200, 150, 40, 20, 0.2, 0.0],
]
PLANES = np.array(ANCHORS, np.float32).T[None]
ROWS = np.array([[[80, 150, 120, 170, 0.9, 1], [82, 150, 122, 170, 0.8, 1], [0] * 6]], np.float32)
IMAGE = np.full((360, 640, 3), (10, 20, 51), np.uint8)


def make_constant(name, values, dtype=np.float32):
    tensor = numpy_helper.from_array(np.array(values, dtype))
    return helper.make_node("Constant", [], [name], value=tensor)


def make_detector(nodes, output_shape, input_shape=(1, 3, 320, 320), input_type=None, **metadata):
    graph = helper.make_graph(
        nodes,
        "detector",
        [helper.make_tensor_value_info("images", input_type or TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, output_shape)],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    metadata = {"task": "detect", "stride": 32, "imgsz": [320, 320], "names": CLASSES} | metadata
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items() if value})
    return model


def make_constant_detector(output=PLANES, **settings):
    return make_detector([make_constant("output0", output)], output.shape, **settings)


def load_detector(model, **options):
    Path("best.onnx").write_bytes(model.SerializeToString())
    return vinea.Detector("best.onnx", **options)


def test_yolov8_head_is_suppressed_by_class_and_mapped_to_the_image():
    detector = load_detector(make_constant_detector())
    assert list(detector.classes) == list(CLASSES.values())
    actual = detector.detect(IMAGE)
    # The image is halved, below 70 rows of padding.
    expected = [[160, 160, 240, 200], [160, 160, 240, 200], [580, 140, 640, 180]]
    np.testing.assert_allclose(actual.xyxy, expected, atol=1e-3)
    np.testing.assert_allclose(actual.confidence, [0.9, 0.7, 0.4], atol=1e-6)
    assert actual.class_id.tolist() == [0, 1, 0]


def test_end_to_end_head_is_not_suppressed():
    actual = load_detector(make_constant_detector(ROWS)).detect(IMAGE)
    np.testing.assert_allclose(actual.xyxy, [[160, 160, 240, 200], [164, 160, 244, 200]], atol=1e-3)
    assert actual.class_id.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("input_shape", "input_type", "input_px", "content_fraction", "expected_box"),
    [
        ((1, 3, 320, 320), TensorProto.FLOAT, None, 180 / 320, [160, 60, 240, 100]),
        ((4, 3, 320, 320), TensorProto.FLOAT16, None, 180 / 320, [160, 60, 240, 100]),
        ((1, 3, 384, 640), TensorProto.FLOAT, None, 360 / 384, [80, 88, 120, 108]),
        (("batch", 3, "h", "w"), TensorProto.FLOAT, None, 180 / 192, [160, 188, 240, 228]),
        (("batch", 3, "h", "w"), TensorProto.FLOAT, 640, 360 / 384, [80, 88, 120, 108]),
    ],
)
def test_input_is_letterboxed_rgb(
    input_shape, input_type, input_px, content_fraction, expected_box
):
    """The graph's score is the mean of the input's first plane."""
    nodes = [
        helper.make_node("Cast", ["images"], ["floats"], to=TensorProto.FLOAT),
        make_constant("first", 0, np.int64),
        helper.make_node("Gather", ["floats", "first"], ["red"], axis=1),
        helper.make_node("ReduceMean", ["red"], ["mean"]),
        make_constant("box", [[[80, 100, 120, 120]]]),
        make_constant("class", [[[0]]]),
        helper.make_node("Concat", ["box", "mean", "class"], ["output0"], axis=2),
    ]
    model = make_detector(nodes, (1, 1, 6), input_shape, input_type)
    actual = load_detector(model, min_score=0.1, input_px=input_px).detect(IMAGE)
    expected_score = (51 * content_fraction + 114 * (1 - content_fraction)) / 255
    np.testing.assert_allclose(actual.confidence, [expected_score], atol=1e-3)
    np.testing.assert_allclose(actual.xyxy, [expected_box], atol=1e-3)


def test_a_static_input_cannot_be_resized():
    with pytest.raises(vinea.InputError, match="best.onnx has a static input of 320x320"):
        load_detector(make_constant_detector(), input_px=640)


def make_external_tensor():
    tensor = TensorProto(name="weights", data_type=TensorProto.FLOAT, dims=[1])
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    return tensor


@pytest.mark.parametrize("scope", ["graph", "subgraph", "function"])
@pytest.mark.parametrize("message", ["external data", "custom operator"])
def test_external_data_and_custom_operators_are_refused(scope, message):
    node = (
        helper.make_node("Constant", [], ["x"], value=make_external_tensor())
        if message == "external data"
        else helper.make_node("Gelu", ["images"], ["x"], domain="com.microsoft")
    )
    model = make_constant_detector()
    if scope == "graph":
        model.graph.node.append(node)
    elif scope == "subgraph":
        branch = helper.make_graph([node], "branch", [], [])
        model.graph.node.append(helper.make_node("If", ["c"], ["y"], then_branch=branch))
    else:
        model.functions.add(name="function", node=[node])
    with pytest.raises(vinea.InputError, match=f"best.onnx: .*{message}"):
        load_detector(model)


def test_external_initializers_are_refused():
    dense, sparse = make_constant_detector(), make_constant_detector()
    dense.graph.initializer.append(make_external_tensor())
    sparse.graph.sparse_initializer.add(values=make_external_tensor())
    for model in (dense, sparse):
        with pytest.raises(vinea.InputError, match='"weights" is external data'):
            load_detector(model)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"names": None}, "no class names"),
        ({"names": "{0: 'a', 2: 'b'}"}, "`names` is missing or invalid"),
        ({"names": "{0: 'a'"}, "`names` is missing or invalid"),
        ({"names": {0: "a"}}, "neither batch x 5 x anchors"),
        ({"names": {0: "a"}, "output": ROWS}, "does not match its declared shape and classes"),
        ({"task": "classify"}, '"classify" model'),
        ({"head": "RTDETRDecoder", "output": ROWS}, '"RT-DETR" model'),
        ({"input_shape": (1, 1, 320, 320)}, "must be batch x 3 x height x width"),
        ({"input_shape": (1, 3, "h", "w"), "imgsz": [0, 9]}, "`imgsz` is missing or invalid"),
    ],
)
def test_other_graphs_are_refused_with_the_cause(settings, message):
    with pytest.raises(vinea.InputError, match=f"best.onnx: .*{message}"):
        load_detector(make_constant_detector(**settings)).detect(IMAGE)


def test_corrupt_files_are_refused():
    unknown = make_detector([helper.make_node("Unknown", ["images"], ["output0"])], PLANES.shape)
    with pytest.raises(vinea.InputError, match="best.onnx: ONNX Runtime cannot run it"):
        load_detector(unknown)
    Path("cut.onnx").write_bytes(make_constant_detector().SerializeToString()[:100])
    with pytest.raises(vinea.InputError, match="cut.onnx: is not an ONNX file, or is truncated"):
        vinea.Detector("cut.onnx")


def test_a_pytorch_checkpoint_is_not_opened():
    # Reading a directory would give another message.
    Path("best.PT").mkdir()
    with pytest.raises(vinea.InputError, match="yolo export model=FILE.pt format=onnx"):
        vinea.Detector("best.PT")


def test_an_onnx_model_cannot_be_exported():
    load_detector(make_constant_detector())
    with pytest.raises(vinea.InputError, match="cannot be trained, distilled or exported"):
        vinea.run("export", model="best.onnx", output="again.onnx")


@pytest.mark.parametrize("options", [{}, {"suppress": False}, {"masks": True}])
def test_vineas_export_gives_the_models_boxes(frames, options):
    vinea.run("export", output="fast.onnx", **options)
    expected = vinea.Detector().detect(frames[0])
    actual = vinea.Detector("fast.onnx").detect(frames[0])
    assert len(expected.xyxy) > 3
    np.testing.assert_allclose(actual.xyxy, expected.xyxy, atol=0.01)
    np.testing.assert_allclose(actual.confidence, expected.confidence, atol=1e-4)


def test_an_export_without_named_candidates_gives_its_own_boxes(frames):
    """As release 0.1.0 wrote them."""
    vinea.run("export", output="fast.onnx")
    Path("old.onnx").write_bytes(
        Path("fast.onnx").read_bytes().replace(b"candidate_", b"anonymous_")
    )
    expected = vinea.Detector(input_px=640).detect(frames[0])
    actual = vinea.Detector("old.onnx", input_px=640).detect(frames[0])
    np.testing.assert_allclose(actual.xyxy, expected.xyxy, atol=0.01)


def test_masks_come_from_the_bundled_head(frames):
    cv2.imwrite("frame.png", frames[0])
    vinea.run("export", output="fast.onnx")
    for model, output in (("fast", "expected"), ("fast.onnx", "actual")):
        vinea.run("detect", "frame.png", model=model, masks=True, output=output)
    expected, actual = (
        [
            item["area"]
            for item in json.loads(Path(name, "annotations.json").read_text())["annotations"]
        ]
        for name in ("expected", "actual")
    )
    assert len(expected) > 3
    assert actual == pytest.approx(expected, rel=0.02)

    # The head's terms apply to the masks, and not to the boxes.
    onnx.save(make_constant_detector(), "best.onnx")
    for masks in (False, True):
        vinea.run("detect", "frame.png", model="best.onnx", masks=masks, output="found")
        assert ("BY-NC" in Path("found/annotations.json").read_text()) == masks
