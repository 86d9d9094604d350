"""Loads the extension module, and with it the OpenMP runtime that OpenCV links.

On loading, LLVM's runtime registers itself in a mapped file in /dev/shm. That raises SIGBUS if
/dev/shm is full, and the file outlives a killed process. The program overrides shm_open() to avoid
both, which a module cannot do.
"""

import contextlib
import importlib
import os
import shutil
from pathlib import Path


def _import_extension() -> None:
    name = f"__KMP_REGISTERED_LIB_{os.getpid()}_{os.getuid()}"
    registration, fallback = Path("/dev/shm", name), Path("/tmp", name)
    if registration.exists():
        return  # The host has already loaded the runtime, and owns the file.
    with contextlib.suppress(OSError):
        if shutil.disk_usage(registration.parent).free == 0:
            # A directory needs no block. The runtime cannot open it, and uses `fallback`.
            registration.mkdir()
    try:
        importlib.import_module("vinea._core")
    finally:
        for path in (registration, fallback):
            with contextlib.suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()


_import_extension()
