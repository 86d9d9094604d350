from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vinea._options import PathLike

# The box records, and the runs of each mask.
_Bunches = tuple[bytes, list[bytes]]

class InputError(ValueError): ...

class Flag:
    def set(self) -> None: ...
    def is_set(self) -> bool: ...

class Detector:
    def __init__(
        self,
        model: PathLike | None,
        min_score: float | None,
        input_px: float | None,
        masks: bool,
        /,
    ) -> None: ...
    def classes(self) -> list[str]: ...
    def detect(self, frame: NDArray[np.uint8]) -> _Bunches: ...

class Tracker:
    def __init__(
        self,
        model: PathLike | None,
        min_score: float | None,
        detect_hz: float | None,
        rows_behind: bool | None,
        given_boxes: bool,
        masks: bool,
        tentative: bool,
        fx_fy_cx_cy: Sequence[float] | None,
        /,
    ) -> None: ...
    def count(self) -> int: ...
    def add(
        self,
        frame: NDArray[np.uint8],
        time_s: float,
        boxes: bytes | None,
        pose: Sequence[float] | None,
    ) -> tuple[_Bunches, bytes]: ...

def decode_mask(runs: bytes, pixels: NDArray[np.bool_], /) -> None: ...
def version() -> str: ...
def describe(command: str, /) -> str: ...
def run(
    command: str,
    arguments: Sequence[bytes],
    log: Callable[[bytes], None],
    terminal: bool,
    stop: Flag,
    cluster: Callable[[list[bytes]], Iterable[tuple[int, bytes]]] | None,
    detect: Callable[[bytearray, int, int], bytes] | None,
    classes: Sequence[str],
    write_files: bool,
    /,
) -> tuple[bytes, bytes, list[bytes], bool, Any]: ...
def answer(task: bytes, scratch: PathLike, /) -> bytes: ...
