import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vinea


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    """Also lets the processes that a test starts import the module that was built."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(vinea.__file__).parents[1]), prepend=os.pathsep)


@pytest.fixture(scope="session")
def stills(row, tmp_path_factory):
    """The short row as a directory of lossless frames."""
    directory = tmp_path_factory.mktemp("stills")
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", row / "row.mp4", directory / "%d.bmp"], check=True
    )
    return directory


@pytest.fixture(scope="session")
def frames(stills):
    """The same as BGR arrays."""
    return [np.array(Image.open(stills / f"{n}.bmp"))[..., ::-1].copy() for n in range(1, 31)]
