"""`cmake --install`, and the conda recipe's pins. scripts/check-packages builds the packages."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import vinea

ROOT = Path(__file__).resolve().parents[2]


def get_output(*arguments):
    return subprocess.check_output(arguments, text=True)


def test_an_installation_works_where_it_is_moved_to(row, monkeypatch):
    video = row / "row.mp4"
    get_output("cmake", "--install", ROOT / "build/release", "--prefix", "first")
    prefix = Path("first").rename("moved").resolve()
    assert not any(file.is_symlink() for file in prefix.rglob("*"))
    assert (prefix / "share/vinea/recipes/paper.toml").exists()
    headers = list(prefix.glob("include/**/*.h"))
    assert len(headers) == 1
    # Only the standard library's.
    assert not re.search(r"#include.*[./]", headers[0].read_text())

    count = vinea.count(video, causal=True).count
    stdout_text = get_output(prefix / "bin/vinea", "count", video, "--causal")
    assert stdout_text.startswith(f"{count} bunches")

    monkeypatch.setenv("PYTHONPATH", str(next(prefix.glob("lib/python*/site-packages"))))
    script = f"""import vinea
print(vinea.count('{video}', causal=True).count, open('/proc/self/maps').read())"""
    stdout_text = get_output(sys.executable, "-c", script)
    assert stdout_text.startswith(f"{count} ")
    assert str(prefix / "lib/libvinea.so") in stdout_text
    assert str(ROOT / "build/release") not in stdout_text

    paths = f"-DCMAKE_PREFIX_PATH={prefix};{sys.base_prefix}"
    get_output("cmake", "-G", "Ninja", "-S", ROOT / "examples/camera", "-B", "camera", paths)
    get_output("cmake", "--build", "camera")
    *bunches, last = get_output("camera/camera", video).splitlines()
    assert last == f"{len(bunches)} bunches"
    # OpenCV turns the video's colors into BGR a little differently.
    assert abs(len(bunches) - count) <= 1 < count


def test_the_recipe_has_the_version_and_the_environments_libraries():
    recipe = (ROOT / "conda/recipe.yaml").read_text()
    libraries = (ROOT / "environment.yml").read_text().split("# Libraries")[1].split("# Tests")[0]
    pins = re.findall(r"- ([\w-]+)=(\d+(?:\.\d+)*)", libraries)
    assert len(pins) > 20
    assert [pin for pin in pins if "- {} {}.*".format(*pin) not in recipe] == []
    assert f"version: {vinea.__version__}\n" in recipe


def test_the_module_has_the_syntax_of_the_oldest_supported_python():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    version = tuple(map(int, project["requires-python"].removeprefix(">=").split(".")))
    modules = [
        ast.parse(path.read_text(), path, feature_version=version)
        for path in ROOT.glob("python/vinea/*.py")
    ]
    assert len(modules) > 5


def test_the_wheels_ffmpeg_has_every_allowed_demuxer():
    source = (ROOT / "src/vinea/media/container.cc").read_text()
    allowed = re.search(r'"(mov,[\w,]+)"', source)[1].replace(",mpeg,", ",mpegps,").split(",")
    script = (ROOT / "scripts/wheel/build-ffmpeg").read_text()
    assert set(allowed) <= set(re.search(r"\ndemuxers=(.*)", script)[1].split(","))


def test_the_wheels_launcher_passes_arguments_and_pytorch_to_the_program(tmp_path, monkeypatch):
    for name in ("vinea/__init__.py", "vinea/lib/torch_version.txt", "torch/__init__.py"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("raise ImportError")
    program = tmp_path / "vinea/bin/vinea"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" "$VINEA_TORCH_DIRECTORY"')
    program.chmod(0o755)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    launcher = ROOT / "python/vinea/_launcher.py"
    output = subprocess.check_output([sys.executable, "-P", launcher, "count", "a b"], text=True)
    assert output.splitlines() == ["count", "a b", str(tmp_path / "torch")]
