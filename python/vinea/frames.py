"""Detecting and tracking in NumPy frames, one at a time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vinea import _core
from vinea._options import PathLike

# The layouts of BoxRecord in bindings.cc, and of vinea::api::Position.
_BUNCH = np.dtype([("xyxy", "f4", 4), ("confidence", "f4"), ("class_id", "i4"), ("id", "i4")])
_POSITION = np.dtype([("position", "f8", 3), ("position_covariance", "f8", (3, 3))])


@dataclass(frozen=True, eq=False)
class Boxes:
    """The boxes of one frame. `supervision.Detections(**vars(boxes))` takes them as they are."""

    xyxy: NDArray[np.float32]
    """A row of left, top, right and bottom for each, in the frame's pixels."""
    confidence: NDArray[np.float32]
    class_id: NDArray[np.int32]
    """Indices into the model's classes."""
    tracker_id: NDArray[np.int32] | None = None
    """From 1, in the order of counting, if they were tracked. 0 for a tentative track."""
    mask: NDArray[np.bool_] | None = None
    """N x height x width, with `masks=True`."""
    data: dict[str, NDArray[Any]] = field(default_factory=dict)
    """From a Tracker: `position` (N x 3) and `position_covariance` (N x 3 x 3) in the camera's
    frame, with x right, y down and z forward. NaN until a track has enough parallax."""

    def __len__(self) -> int:
        return len(self.xyxy)


class GivenBoxes(Protocol):
    """Boxes, supervision's Detections, or anything else with these."""

    @property
    def xyxy(self) -> ArrayLike: ...
    @property
    def confidence(self) -> ArrayLike | None: ...
    @property
    def class_id(self) -> ArrayLike | None: ...


DetectorFunction = Callable[[NDArray[np.uint8]], GivenBoxes]


def _validate_frame(frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if not isinstance(frame, np.ndarray):
        raise _core.InputError(f"a frame must be a NumPy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
        raise _core.InputError(
            "a frame must be height x width x 3 of uint8, in the order blue, green, red; "
            f"this one is {' x '.join(map(str, frame.shape))} of {frame.dtype}"
        )
    in_rows = frame.strides[1:] == (3, 1) and frame.strides[0] >= 3 * frame.shape[1]
    return frame if in_rows else np.ascontiguousarray(frame)


def _validate_matrix(name: str, values: ArrayLike, size: int) -> NDArray[np.float64]:
    matrix = np.asarray(values, np.float64)
    if matrix.shape != (size, size) or not np.allclose(matrix[-1], np.eye(size)[-1]):
        raise _core.InputError(
            f"{name} must be a {size} x {size} matrix whose last row is "
            f"{np.eye(size, dtype=int)[-1].tolist()}, but is {matrix.tolist()}"
        )
    return matrix


def decode_boxes(
    packed: tuple[bytes, list[bytes]],
    mask_shape: tuple[int, ...] | None,
    positions: bytes | None = None,
) -> Boxes:
    """`mask_shape` is None without masks. `positions` is given for tracked boxes."""
    records, mask_runs = packed
    bunches = np.frombuffer(records, _BUNCH)
    masks = None
    if mask_shape is not None:
        masks = np.zeros((len(bunches), *mask_shape), np.bool_)
        for runs, pixels in zip(mask_runs, masks, strict=True):
            _core.decode_mask(runs, pixels)
    data = {}
    if positions is not None:
        table = np.frombuffer(positions, _POSITION)
        data = {name: table[name].copy() for name in _POSITION.names or ()}
    return Boxes(
        bunches["xyxy"].copy(),
        bunches["confidence"].copy(),
        bunches["class_id"].copy(),
        None if positions is None else bunches["id"].copy(),
        masks,
        data,
    )


def call_detector(detector: DetectorFunction, pixels: bytearray, height: int, width: int) -> bytes:
    """Returns the box records of one BGR frame."""
    return _encode_boxes(detector(np.frombuffer(pixels, np.uint8).reshape(height, width, 3)))


def _encode_boxes(boxes: GivenBoxes) -> bytes:
    if not all(hasattr(boxes, name) for name in ("xyxy", "confidence", "class_id")):
        raise _core.InputError(
            "boxes must have the attributes xyxy, confidence and class_id, as vinea.Boxes and "
            f"supervision.Detections do, but are of type {type(boxes).__name__}"
        )
    xyxy = np.asarray(boxes.xyxy)
    if xyxy.size > 0 and xyxy.shape[1:] != (4,):
        raise _core.InputError(f"xyxy must have a row of 4 for each box; its shape is {xyxy.shape}")
    bunches = np.zeros(xyxy.size // 4, _BUNCH)
    bunches["xyxy"] = xyxy.reshape(-1, 4)
    for name, default in (("confidence", 1), ("class_id", 0)):
        values = getattr(boxes, name)
        if np.shape(values) not in ((), bunches.shape):
            raise _core.InputError(
                f"{name} must have a value for each of {len(bunches)} boxes; "
                f"its shape is {np.shape(values)}"
            )
        bunches[name] = default if values is None else values
    return bunches.tobytes()


class Detector:
    """Finds what `vinea.detect` finds in an image. Several threads may use one at once.

    The options are those of `vinea.detect`. Without `input_px`, the size is chosen for each frame,
    which takes a few more runs of the network.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        min_score: float | None = None,
        input_px: float | None = None,
        masks: bool = False,
    ) -> None:
        self._detector = _core.Detector(model, min_score, input_px, bool(masks))
        self._has_masks = masks

    @property
    def classes(self) -> list[str]:
        """The names that `class_id` stands for."""
        return self._detector.classes()

    def detect(self, frame: NDArray[np.uint8]) -> Boxes:
        """The boxes in a BGR frame, as OpenCV gives it, best first.

        A frame, or a crop of one, is read in place. Only a view in another order, such as
        `rgb[..., ::-1]`, is copied.
        """
        packed = self._detector.detect(_validate_frame(frame))
        return decode_boxes(packed, frame.shape[:2] if self._has_masks else None)


class Tracker:
    """Detects, tracks and counts as the frames come, like `vinea.count(causal=True)`.

    The options are those of `vinea.count`. With `given_boxes`, the caller supplies the boxes and no
    detector runs. `masks` segments each returned bunch in each frame. `tentative` also returns the
    tracks that are not counted yet. `intrinsics` is the 3 x 3 camera matrix of undistorted frames,
    which poses require.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        min_score: float | None = None,
        detect_hz: float | None = None,
        rows_behind: bool | None = None,
        given_boxes: bool = False,
        masks: bool = False,
        tentative: bool = False,
        intrinsics: ArrayLike | None = None,
    ) -> None:
        fx_fy_cx_cy = None
        if intrinsics is not None:
            matrix = _validate_matrix("intrinsics", intrinsics, 3)
            fx_fy_cx_cy = matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
        self._tracker = _core.Tracker(
            model,
            min_score,
            detect_hz,
            rows_behind,
            given_boxes,
            bool(masks),
            bool(tentative),
            fx_fy_cx_cy,
        )
        self._has_masks = masks
        self._lock = threading.Lock()

    @property
    def count(self) -> int:
        """The bunches counted so far."""
        with self._lock:
            return self._tracker.count()

    def add(
        self,
        frame: NDArray[np.uint8],
        time_s: float,
        boxes: GivenBoxes | None = None,
        *,
        pose: ArrayLike | None = None,
    ) -> Boxes:
        """Takes the next BGR frame, and returns the counted bunches that show in it.

        `time_s` is in seconds on any clock, and must increase; a second interval in a row of over
        4 s is rejected. With `given_boxes`, leave out `boxes` for a frame on which the detector
        did not run. The frame is not kept, so its array can be filled again.

        `pose` is the 4 x 4 transform from the camera's frame to a fixed world frame, in meters, as
        from odometry. Give it for every frame or for none. Without it, positions have an arbitrary
        unit.
        """
        records = None if boxes is None else _encode_boxes(boxes)
        pose_values = None
        if pose is not None:
            matrix = _validate_matrix("pose", pose, 4)
            pose_values = np.append(matrix[:3, :3], matrix[:3, 3]).tolist()
        with self._lock:
            packed, positions = self._tracker.add(
                _validate_frame(frame), time_s, records, pose_values
            )
        return decode_boxes(packed, frame.shape[:2] if self._has_masks else None, positions)
