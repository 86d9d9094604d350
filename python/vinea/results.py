"""What the commands return. All of it is plain data, and can be pickled."""

import itertools
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from vinea.frames import Boxes, decode_boxes

_EDGES = ("left", "top", "right", "bottom")
# The layout of vinea::api::TrackBox.
_TRACK_BOX = np.dtype(
    [
        ("frame", "i4"),
        ("id", "i4"),
        ("time_s", "f8"),
        *((edge, "f4") for edge in _EDGES),
        ("score", "f4"),
        ("class_id", "i4"),
    ]
)
# An image's name, its height and width, and its packed bunches.
_PackedImage = tuple[bytes, tuple[int, int], tuple[bytes, list[bytes]]]


def _read_json(file: Path) -> Any:
    return json.loads(file.read_bytes())


@dataclass(frozen=True)
class Result:
    """What any command did."""

    folder: Path | None
    """Where its files are, if it made a directory of results."""
    text: str = field(repr=False)
    """What the command line prints."""
    warnings: list[str]
    complete: bool
    """False if part of the input was unreadable. A warning names each part."""


@dataclass(frozen=True)
class _DirectoryResult(Result):
    folder: Path

    @classmethod
    def of(cls, result: Result) -> Self:
        if result.folder is None:
            raise TypeError("with these options the command makes no results: use vinea.run()")
        return cls(**vars(result), **cls._read_fields(result.folder))

    @classmethod
    def _read_fields(cls, directory: Path) -> dict[str, Any]:
        raise NotImplementedError


@dataclass(frozen=True)
class Count(Result):
    """The count of one video."""

    # With Any, a type checker requires no test for None of callers that write files.
    folder: Path | Any
    """None with `write_files=False`."""
    count: int
    """The bunches counted."""
    count_by_class: dict[str, int]
    frames: int
    summary: dict[str, Any] = field(repr=False)
    """All of summary.json."""
    bunches: list[dict[str, Any]] = field(repr=False)
    """One record for each bunch, whose keys are columns of bunches.csv. None is unknown."""
    tracks: NDArray[np.void] = field(repr=False, compare=False)
    """A structured array with a row for each bunch in each frame, sorted by `frame` and `id`. Its
    other fields are `time_s`, `left`, `top`, `right`, `bottom`, `score` and `class_id`."""

    @classmethod
    def from_packed(
        cls, result: Result, summary_json: bytes, bunches: list[dict[str, Any]], tracks: bytes
    ) -> Self:
        summary = json.loads(summary_json)
        return cls(
            **vars(result),
            **{name: summary[name] for name in ("count", "count_by_class", "frames")},
            summary=summary,
            bunches=bunches,
            tracks=np.frombuffer(tracks, _TRACK_BOX).copy(),
        )

    def read_tracks(self) -> list[Boxes]:
        """The counted bunches in each frame."""
        frame_numbers = np.arange(1, self.summary["last_frame"] + 2)
        offsets = np.searchsorted(self.tracks["frame"], frame_numbers)
        return [
            Boxes(
                np.column_stack([rows[edge] for edge in _EDGES]),
                rows["score"].copy(),
                rows["class_id"].copy(),
                rows["id"].copy(),
            )
            for rows in (self.tracks[start:end] for start, end in itertools.pairwise(offsets))
        ]


@dataclass(frozen=True)
class Survey(_DirectoryResult):
    """The counts of a sheet's videos, and the yields."""

    count: int
    """The bunches counted."""
    frames: int
    summary: dict[str, Any] = field(repr=False)
    """All of summary.json."""

    @classmethod
    def _read_fields(cls, directory: Path) -> dict[str, Any]:
        summary = _read_json(directory / "summary.json")
        return {"count": summary["count"], "frames": summary["frames"], "summary": summary}

    @property
    def blocks(self) -> dict[str, dict[str, Any]]:
        """Each block's estimate by its name, with `bunches`, `yield_kg` and their intervals."""
        return {block["name"]: block for block in self.summary["blocks"]}


@dataclass(frozen=True)
class _LazyMaskedBoxes(Sequence[Boxes]):
    """Decodes an image's masks at each access, since those of a video would not fit in memory."""

    _images: list[_PackedImage] = field(repr=False)

    def __len__(self) -> int:
        return len(self._images)

    @overload
    def __getitem__(self, index: int) -> Boxes: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Boxes]: ...
    def __getitem__(self, index: int | slice) -> Boxes | Sequence[Boxes]:
        if isinstance(index, slice):
            return _LazyMaskedBoxes(self._images[index])
        _, shape, packed = self._images[index]
        return decode_boxes(packed, shape)


@dataclass(frozen=True)
class Detections(Result):
    """The detections in each image or frame."""

    folder: Path | Any
    """None with `write_files=False`."""
    classes: list[str]
    images: list[str] = field(repr=False)
    """Their names."""
    boxes: Sequence[Boxes] = field(repr=False)
    """One for each of `images`. With `masks=True`, each access decodes that image's masks."""

    @classmethod
    def from_packed(
        cls, result: Result, classes: list[str], images: list[_PackedImage], has_masks: bool
    ) -> Self:
        return cls(
            **vars(result),
            classes=classes,
            images=[os.fsdecode(name) for name, _, _ in images],
            boxes=_LazyMaskedBoxes(images)
            if has_masks
            else [decode_boxes(packed, None) for _, _, packed in images],
        )


@dataclass(frozen=True)
class Trained(_DirectoryResult):
    """A new model."""

    model: Path
    """Its file, to give as `model`."""

    @classmethod
    def _read_fields(cls, directory: Path) -> dict[str, Any]:
        return {"model": directory / "model.safetensors"}


@dataclass(frozen=True)
class Adapted(Trained):
    """A model for a new vineyard."""

    counts: dict[str, int]
    """Its count of each video, by the video's stem."""

    @classmethod
    def _read_fields(cls, directory: Path) -> dict[str, Any]:
        summaries = sorted(directory.glob("count/*/summary.json"))
        counts = {file.parent.name: _read_json(file)["count"] for file in summaries}
        return super()._read_fields(directory) | {"counts": counts}
