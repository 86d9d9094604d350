"""Fuzzes vinea's own parsers, starting from the files that its tests make. See CONTRIBUTING.md."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build/fuzz"
PYTEST = ["build/test-python/bin/python", "-m", "pytest", "-q"]

# Each format, with the names of the files that seed it.
FORMATS = {
    "coco": r"(?<!corrections)(?<!run)\.json$",
    "mot": r"\.(txt|csv)$",
    "yolo": r"\.txt$",
    "yaml": r"\.yaml$",
    "voc": r"(?<!annotations)\.xml$",
    "cvat": r"annotations\.xml$",
    "colmap-bin": r"images\.bin$",
    "colmap-txt": r"images\.txt$",
    "model": r"(model|\.safetensors)$",
    "sheet": r"\.csv$",
    "corrections": r"\.json$",
    "npz": r"\.npz$",
    "photo": r"(?i)\.(jpg|png|tiff?|webp|bmp|gif)$",
}
TESTS = {
    "dataset": "*",
    "geometry": "ColmapModel*",
    "media": "Photo*",
    "model": "*",
    "yield": "Sheet*:ReadCorrections*",
}


def collect_seeds() -> None:
    with tempfile.TemporaryDirectory() as directory:
        kept, library = Path(directory, "kept"), Path(directory, "keep_seeds.so")
        kept.mkdir()
        source = ROOT / "fuzz/keep_seeds.cc"
        subprocess.run(["g++", "-std=c++23", "-shared", "-fPIC", source, "-o", library], check=True)
        commands = [
            [f"build/release/bin/vinea_{layer}_test", f"--gtest_filter={names}"]
            for layer, names in TESTS.items()
        ]
        settings = os.environ | {"LD_PRELOAD": str(library), "VINEA_SEEDS": str(kept)}
        for command in [*commands, [*PYTEST, "tests/cli/test_convert.py"]]:
            subprocess.run(command, cwd=ROOT, env=settings, stdout=subprocess.DEVNULL, check=True)

        last: dict[str, bytes] = {}
        for file in sorted(kept.iterdir()):
            seed = last[file.stem.split("-")[-1]] = file.read_bytes()
            if file.stem.endswith("-images"):
                seed = b"\n--\n".join(last[name] for name in ("cameras", "points3D", "images"))
            for name, pattern in FORMATS.items():
                if re.search(pattern, file.name):
                    corpus = WORK / "corpus" / name
                    corpus.mkdir(parents=True, exist_ok=True)
                    (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def get_cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def run_fuzzer(name: str, seconds: float) -> bool:
    """Counts CPU time, where libFuzzer's own limit would count wall time."""
    log = WORK / f"{name}.log"
    options = [
        "-max_len=4096",
        "-entropic_scale_per_exec_time=1",
        "-print_final_stats=1",
        f"-artifact_prefix={WORK}/finding-{name}-",
    ]
    used = 0.0
    with log.open("w") as stream, tempfile.TemporaryDirectory(dir="/dev/shm") as scratch_directory:
        process = subprocess.Popen(
            [WORK / "bin/vinea-fuzz", *options, WORK / "corpus" / name],
            env=os.environ | {"VINEA_FUZZ_FORMAT": name, "TMPDIR": scratch_directory},
            stderr=stream,
        )
        while process.poll() is None and (used := get_cpu_seconds(process.pid)) < seconds:
            time.sleep(0.5)
        clean = process.poll() is None
        process.terminate()
        process.wait()
    runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace")) or ["0"]
    status = "no finding" if clean else f"a finding: see {log}"
    print(f"{name}: {int(runs[0]):,} inputs in {used:.0f} s, {status}", flush=True)
    return clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FORMAT", help=", ".join(FORMATS))
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time for each format")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(FORMATS):
        parser.error(f"no such format: {', '.join(sorted(unknown))}")
    if not (WORK / "corpus").exists():
        collect_seeds()
    clean = [run_fuzzer(name, 60 * arguments.minutes) for name in arguments.names or FORMATS]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
