"""Detects, tracks and counts grape bunches in video, on an ordinary CPU.

The functions are the commands of the command line, with its options as keywords and the same
defaults. Detector and Tracker take NumPy frames one at a time.
"""

from vinea import _launcher, _openmp  # noqa: F401 (it must be the first to import _core)
from vinea._core import InputError
from vinea._core import version as _version
from vinea.commands import adapt, count, detect, evaluate, run, survey, train
from vinea.frames import Boxes, Detector, Tracker
from vinea.results import Adapted, Count, Detections, Result, Survey, Trained

__version__ = _version()
_launcher.export_torch_directory()

__all__ = [
    "Adapted",
    "Boxes",
    "Count",
    "Detections",
    "Detector",
    "InputError",
    "Result",
    "Survey",
    "Tracker",
    "Trained",
    "adapt",
    "count",
    "detect",
    "evaluate",
    "run",
    "survey",
    "train",
]
