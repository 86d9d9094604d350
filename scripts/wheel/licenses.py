"""Collects the licence of each library that the wheel bundles or that is compiled into vinea."""

import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
# In the environment but not in the wheel, which has another build of each or none.
UNBUNDLED_PACKAGES = {"ffmpeg", "libarchive", "libtorch"}
HEADER = """\
The wheel contains the libraries below. Each subdirectory has one's licence.

The LGPL libraries are separate shared objects in vinea.libs/. To replace one, overwrite its file
with a build of the same major version.

ffmpeg {version}: LGPL-2.1-or-later
  Unmodified source: https://ffmpeg.org/releases/ffmpeg-{version}.tar.xz
  Configuration: ffmpeg/build-ffmpeg

The others are conda-forge's builds. Each one's recipe, in its subdirectory, gives the address of
its source.

"""


def list_packages(prefix: Path) -> list[dict[str, Any]]:
    return [json.loads(path.read_text()) for path in sorted(prefix.glob("conda-meta/*.json"))]


def copy_package_licenses(package: Mapping[str, Any], prefix: Path, destination: Path) -> None:
    name, license_expression = package["name"], package["license"]
    if re.search(r"(?<!L)GPL", license_expression) and not re.search(
        r" (OR|WITH) ", license_expression
    ):
        raise ValueError(f"{name} is {license_expression}, and must not be bundled")
    info = Path(package["extracted_package_dir"], "info")
    if not info.is_dir():
        raise FileNotFoundError(f"{info} has left the package cache. Delete {prefix} and rerun.")
    destination.mkdir()
    if (info / "licenses").is_dir():
        shutil.copytree(info / "licenses", destination, dirs_exist_ok=True)
    for path in package["files"]:
        if path.startswith("share/licenses/"):
            shutil.copy(prefix / path, destination)
    if not any(destination.iterdir()):
        raise FileNotFoundError(f"{name} has no licence file in {info}")
    for recipe in ("recipe/meta.yaml", "recipe/recipe.yaml"):
        if (info / recipe).exists():
            shutil.copy(info / recipe, destination)


def write_licenses(
    sources: Mapping[str, Path],
    environment: Path,
    tools: Path,
    ffmpeg: Path,
    output_directory: Path,
) -> None:
    """Writes a subdirectory for each package, and an index. `sources` has the bundled files."""
    (output_directory / "ffmpeg").mkdir(parents=True)
    for path in ("source/COPYING.LGPLv2.1", "source/LICENSE.md"):
        shutil.copy(ffmpeg / path, output_directory / "ffmpeg")
    shutil.copy(ROOT / "scripts/wheel/build-ffmpeg", output_directory / "ffmpeg")
    # GCC's runtime libraries have only their exception to this licence.
    shutil.copy(ffmpeg / "source/COPYING.GPLv3", output_directory)
    index = HEADER.format(version=(ffmpeg / "source/VERSION").read_text().strip())

    # Header-only and static libraries have no bundled file.
    section = (ROOT / "environment.yml").read_text().split("# Libraries")[1].split("#")[0]
    compiled_names = {*re.findall(r"- ([\w-]+)", section), "libstdcxx", "nanobind"}
    bundled_paths = set(sources.values())
    for prefix, names in ((environment, compiled_names - UNBUNDLED_PACKAGES), (tools, set())):
        for package in list_packages(prefix):
            if package["name"] in names or any(
                prefix / path in bundled_paths for path in package["files"]
            ):
                copy_package_licenses(package, prefix, output_directory / package["name"])
                index += f"{package['name']} {package['version']}: {package['license']}\n"
    (output_directory / "README.txt").write_text(index)
