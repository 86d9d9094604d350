"""The wheel's `vinea` command, which replaces itself with the native executable.

scripts/build-wheel copies this file as a script. It must not import vinea, to start quickly.
"""

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path


def _find_package_directory(name: str) -> Path | None:
    spec = find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def _get_vinea_directory() -> Path:
    return _find_package_directory("vinea") or sys.exit("vinea: the package is not installed.")


def export_torch_directory() -> None:
    """Tells a wheel's trainer which PyTorch this interpreter imports, without importing it."""
    is_wheel = (_get_vinea_directory() / "lib/torch_version.txt").exists()
    if is_wheel and (torch_directory := _find_package_directory("torch")):
        os.environ["VINEA_TORCH_DIRECTORY"] = str(torch_directory)


def _execute_program() -> None:
    export_torch_directory()
    # Python ignores these signals, and exec would keep that disposition.
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(signal_number, signal.SIG_DFL)
    os.execv(_get_vinea_directory() / "bin/vinea", sys.argv)


if __name__ == "__main__":
    _execute_program()
