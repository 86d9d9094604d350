"""Runs a command of the library in this process."""

import functools
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vinea import _core
from vinea._cluster import run_tasks
from vinea._options import build_command_line
from vinea.frames import DetectorFunction, call_detector
from vinea.results import Result

if TYPE_CHECKING:
    from distributed import Client


def _log(text: bytes) -> None:
    sys.stderr.write(text.decode(errors="replace"))
    sys.stderr.flush()


def run_command(
    command: str,
    arguments: Iterable[object],
    options: Mapping[str, object],
    client: "Client | None" = None,
    *,
    detector: DetectorFunction | None = None,
    classes: Sequence[str] = (),
    write_files: bool = True,
) -> tuple[Result, Any]:
    """The second value is the packed typed result of `count` or `detect`, and otherwise None."""
    argv = build_command_line(command, arguments, options)
    terminal = sys.stderr is not None and sys.stderr.isatty()
    stop = _core.Flag()
    cluster = None if client is None else functools.partial(run_tasks, client, stop)
    detect = None if detector is None else functools.partial(call_detector, detector)
    # Only a thread that waits in Python receives SIGINT, so another does the work.
    with ThreadPoolExecutor(1, "vinea") as pool:
        try:
            future = pool.submit(
                _core.run,
                command,
                argv,
                _log,
                terminal,
                stop,
                cluster,
                detect,
                classes,
                write_files,
            )
            directory, text, warnings, complete, packed = future.result()
        finally:
            stop.set()
    result = Result(
        folder=Path(os.fsdecode(directory)) if directory else None,
        text=text.decode(errors="replace"),
        warnings=[warning.decode(errors="replace") for warning in warnings],
        complete=complete,
    )
    return result, packed
