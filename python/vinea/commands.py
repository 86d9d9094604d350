"""The commands. Each shows progress on standard error, lets other threads run, stops on Ctrl-C,
and raises InputError with the command line's message."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from vinea._options import PathLike, with_command_options
from vinea._running import run_command
from vinea.frames import DetectorFunction
from vinea.results import Adapted, Count, Detections, Result, Survey, Trained

if TYPE_CHECKING:
    from distributed import Client


@with_command_options("count")
def count(
    video: PathLike | Sequence[PathLike],
    *chapters: PathLike,
    detector: DetectorFunction | None = None,
    classes: Sequence[str] = (),
    write_files: bool = True,
    **options: Any,
) -> Count:
    """Counts the bunches in a video file, or a directory of frames, of a walk along a row.

    Several files, as a list or as further arguments, are counted as one take in the given order.

    `detector` replaces the model. It takes a BGR frame and returns its boxes, such as supervision's
    Detections, whose `class_id` indexes `classes`. It is called for each keyframe, from any thread
    and in any order, one call at a time. With `write_files=False`, no directory is created.
    """
    if detector is not None and not callable(detector):
        raise TypeError(f"`detector` must be callable, but is of type {type(detector).__name__}")
    if isinstance(classes, str) or (classes and detector is None):
        raise TypeError("`classes` must be a list of names, and requires `detector`")
    result, packed = run_command(
        "count",
        [video, *chapters],
        options,
        detector=detector,
        classes=classes,
        write_files=write_files,
    )
    return Count.from_packed(result, *packed)


@with_command_options("detect")
def detect(input: PathLike, *, write_files: bool = True, **options: Any) -> Detections:
    """Finds the bunches in an image, a directory of images, a dataset or each frame of a video.

    With `write_files=False`, no directory is created.
    """
    result, packed = run_command("detect", [input], options, write_files=write_files)
    return Detections.from_packed(result, *packed)


@with_command_options("adapt")
def adapt(*inputs: PathLike | Sequence[PathLike], **options: Any) -> Adapted:
    """Adapts a model to a vineyard from its videos or images, with no labels."""
    return Adapted.of(run_command("adapt", inputs, options)[0])


@with_command_options("train")
def train(*datasets: PathLike | Sequence[PathLike], **options: Any) -> Trained:
    """Trains a model on labelled images."""
    return Trained.of(run_command("train", datasets, options)[0])


@with_command_options("survey", exclude=["template"])
def survey(sheet: PathLike, *, client: Client | None = None, **options: Any) -> Survey:
    """Counts the videos of a sheet, and estimates each block's yield.

    With a `dask.distributed` client, each video is a task of one thread on its cluster, and the
    result is the same. The workers must see the videos, and a model file, at the same paths.
    """
    return Survey.of(run_command("survey", [sheet], options, client)[0])


@with_command_options("eval tracks", "eval masks", "eval boxes", exclude=["json"])
def evaluate(
    kind: Literal["boxes", "masks", "tracks"], truth: PathLike, found: PathLike, **options: Any
) -> dict[str, Any]:
    """Evaluates predictions against ground truth, and returns the metrics as fractions, by name."""
    options |= {"truth": truth, "found": found, "json": True}
    return dict(json.loads(run_command(f"eval {kind}", [], options)[0].text))


def run(command: str, *arguments: PathLike | Sequence[PathLike], **options: Any) -> Result:
    """Runs any command, such as `run("label boxes", "row.mp4", skip=5)`."""
    return run_command(command, arguments, options)[0]
