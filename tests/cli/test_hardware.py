import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.skipif(shutil.which("valgrind") is None, reason="Valgrind is not installed")
def test_a_cpu_with_only_avx2_finds_the_same_boxes(vinea, program, row, tmp_path):
    """Valgrind's CPU has neither AVX-512 nor VNNI, so products of bytes could saturate there."""
    arguments = ["detect", row / "images/3.jpg", "--input-px", "320", "--threads", "1", "-o"]
    vinea(*arguments, "native")
    subprocess.run(
        ["valgrind", "-q", "--tool=none", program, *arguments, tmp_path / "avx2"], check=True
    )
    native, avx2 = (
        json.loads((tmp_path / name / "annotations.json").read_text())["annotations"]
        for name in ("native", "avx2")
    )
    assert len(native) >= 3
    for entry, other in zip(native, avx2, strict=True):
        assert other["bbox"] == pytest.approx(entry["bbox"], abs=0.5)
        assert other["score"] == pytest.approx(entry["score"], abs=0.01)


@pytest.mark.skipif(shutil.which("nvidia-smi") is not None, reason="this machine may have a GPU")
@pytest.mark.parametrize("command", ["train", "adapt"])
def test_a_gpu_that_is_unavailable_is_rejected(vinea, row, command):
    options = ["--model", "fast", "--device", "cuda"]
    assert "No GPU" in vinea(command, row / "annotations.json", *options, status=2).stderr


def test_the_cuda_environment_differs_only_in_its_two_runtimes():
    def packages(name):
        return set(re.findall(r"^  - (.*)", (ROOT / name).read_text(), re.MULTILINE))

    different = packages("environment.yml") ^ packages("environment-cuda.yml")
    assert {package.split("=")[0] for package in different} == {"libtorch", "onnxruntime-cpp"}
