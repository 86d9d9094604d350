"""The launcher, in a small checkout whose conda, compiler and download are mocks."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_TOOLS = (
    "awk basename bash cat chmod cmp cp dirname find flock grep ln mkdir mv nproc readlink "
    "realpath rm sha256sum sleep uname"
)
CONDA = """
echo "conda $1" >>"$LOG"; echo noise
while [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2/conda-meta"
"""
CMAKE = r"""
echo noise
if [[ $1 == --preset ]]; then
  echo configure >>"$LOG"
  echo "CMAKE_HOME_DIRECTORY:INTERNAL=$PWD" >build/release/CMakeCache.txt
  : >build/release/build.ninja
else
  echo build >>"$LOG"; echo "${*:5}" >"$LOG.targets"; sleep 0.1
  [[ ! -e src/broken.cc ]] || exit 1
  mkdir -p build/release/bin
  printf '#!/bin/sh\necho "$PWD|$1|$2"\nexit 3\n' >build/release/bin/vinea
  chmod +x build/release/bin/vinea
fi
"""


class Checkout:
    def __init__(self, directory):
        self.directory = directory
        self.root = directory / "checkout"
        self.tools = directory / "tools"
        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        shutil.copy(ROOT / "vinea", self.root)
        for name in ("src", "cmake", "python"):
            (self.root / name).mkdir()
        for name in ("src/a.cc", "CMakeLists.txt", "CMakePresets.json", "environment.yml"):
            (self.root / name).touch()
        self.tools.mkdir()
        for tool in SYSTEM_TOOLS.split():
            (self.tools / tool).symlink_to(shutil.which(tool))
        self.mock("micromamba", CONDA)
        self.mock("cmake", CMAKE)

    def mock(self, name, script):
        (self.tools / name).write_text("#!/usr/bin/env bash\n" + script)
        (self.tools / name).chmod(0o755)

    def run(self, *arguments, launcher=None):
        return subprocess.run(
            [launcher or self.root / "vinea", *arguments],
            cwd=self.directory,
            env={"PATH": self.tools, "LOG": self.directory / "log", "HOME": self.directory},
            capture_output=True,
            text=True,
        )

    def steps(self):
        """What the mocks did since the last call."""
        log = self.directory / "log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.write_text("")
        return lines


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path.resolve())


def test_sets_up_once_for_runs_at_the_same_time_and_passes_everything_through(checkout):
    link = checkout.directory / "link"
    link.symlink_to(checkout.root / "vinea")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: checkout.run("count", "a b", launcher=link), range(3)))
    for result in results:
        assert (result.stdout, result.returncode) == (f"{checkout.directory}|count|a b\n", 3)
    assert checkout.steps() == ["conda env", "configure", "build"]
    assert checkout.run().stderr == ""
    assert checkout.steps() == []


def test_rebuilds_only_what_a_change_needs(checkout):
    checkout.run()
    checkout.steps()
    (checkout.root / "src/a.cc").unlink()
    checkout.run()
    assert checkout.steps() == ["build"]
    (checkout.root / "environment.yml").write_text("# changed")
    checkout.run()
    assert checkout.steps() == ["conda install", "build"]
    checkout.root = checkout.root.rename(checkout.directory / "moved")
    checkout.run()
    assert checkout.steps() == ["conda env", "configure", "build"]


def test_builds_the_trainer_and_the_python_module_when_first_needed(checkout):
    for command, expected in [
        ("demo", "vinea"),
        ("count", ""),
        ("adapt", "vinea_trainer vinea"),
        ("train", ""),
        ("python", "all"),
    ]:
        targets = checkout.directory / "log.targets"
        targets.write_text("")
        checkout.run(command)
        assert targets.read_text().strip() == expected, command


def test_keeps_the_environment_out_of_a_path_with_a_space(checkout):
    checkout.root = checkout.root.rename(checkout.directory / "my checkout")
    assert checkout.run().returncode == 3
    assert (checkout.root / ".env").resolve().parent == checkout.directory / ".cache/vinea"
    (checkout.root / "environment.yml").write_text("# changed")
    checkout.run()
    assert checkout.steps() == ["conda env", "configure", "build", "conda install", "build"]


def test_never_runs_a_stale_program(checkout):
    checkout.run()
    (checkout.root / "src/broken.cc").touch()
    for _ in range(2):
        result = checkout.run()
        assert (result.stdout, result.returncode) == ("", 1)
        assert "the build failed" in result.stderr


def test_leaves_a_linked_environment_and_a_foreign_file_unchanged(checkout):
    (checkout.root / ".env").write_text("MINE=1")
    assert "not a conda environment" in checkout.run().stderr
    assert (checkout.root / ".env").read_text() == "MINE=1"
    (checkout.root / ".env").unlink()
    (checkout.root / ".env").symlink_to(checkout.tools)
    checkout.run()
    assert checkout.steps() == ["configure", "build"]


def test_rejects_a_download_with_the_wrong_checksum(checkout):
    (checkout.tools / "micromamba").unlink()
    checkout.mock("curl", 'while [[ $1 != --output ]]; do shift; done; echo other >"$2"')
    result = checkout.run()
    assert result.returncode == 1
    assert "wrong checksum" in result.stderr
    assert list((checkout.root / ".tools").iterdir()) == []
