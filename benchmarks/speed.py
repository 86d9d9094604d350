"""Times vinea beside its peers, on the same cores and in turn. Run it with `./vinea python`.

The first run installs the peers into an environment of their own, and trains their models briefly.
vinea and FFmpeg are timed from process start to exit. A peer's start-up is left out, except for one
image.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import corners
from timing import DATA, ROOT, Run, compare_timings, decode, measure_command, vinea

HERE = Path(__file__).resolve().parent
NETWORKS = {"YOLOv5nu": "yolov5nu", "YOLO11n": "yolo11n", "YOLO26n": "yolo26n"}
RUNTIMES = {"ONNX Runtime": ".onnx", "OpenVINO INT8": "_openvino_model"}
TRACKERS = {
    "ByteTrack": "bytetrack",
    "BoT-SORT": "botsort",
    "its default tracker": "ultralytics-tracker",
}
WGISD = DATA / "wgisd"
WINE_ROW = DATA / "clips/wine-row/video.mp4"
CLIP = DATA / "clips/pizzutello-a"
# Each peer runs on this many frames of wine-row, and only the fastest on the whole inputs.
SELECTION_FRAME_COUNT = 80
# The extensions that select the kernels of ONNX Runtime, OpenVINO and LibTorch.
CPU_FLAGS = ["avx2", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16", "amx_int8", "asimddp"]
# On the validation images, four times as many add two points of AP50.
TRAINING_STEPS = 500


def describe_cpu() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    flags = str(fields.get("flags") or fields.get("Features", "")).split()
    extensions = ", ".join(flag for flag in CPU_FLAGS if flag in flags)
    name = f"{fields.get('model name', 'CPU')} (family {fields.get('cpu family', 'unknown')})"
    return f"{len(os.sched_getaffinity(0))} cores of {name}, with {extensions}"


def evaluate(kind: str, ground_truth: Path, predictions: Path) -> dict[str, float]:
    run = vinea("eval", kind, "--truth", ground_truth, "--found", predictions, "--json")
    metrics: dict[str, float] = json.loads(run.output)
    return metrics


def get_metric(kind: str, ground_truth: Path, predictions: Path, metric: str) -> str:
    return f"{metric} {100 * evaluate(kind, ground_truth, predictions)[metric]:.1f}"


def get_ap50(out: Path, model: Path) -> str:
    vinea("detect", WGISD / "test.txt", "--model", model, "--min-score", 0.001, "-o", out / "ap")
    return get_metric("boxes", WGISD / "test.txt", out / "ap/annotations.json", "AP50")


@dataclass(frozen=True)
class Bench:
    peer: Path
    phone: Path
    repeats: int
    out: Path

    def call_peer(self, *arguments: object) -> Run:
        return measure_command([self.peer / "bin/python", HERE / "peer.py", *map(str, arguments)])

    def time_peer(self, *arguments: object) -> Run:
        run = self.call_peer(*arguments)
        return replace(run, seconds=float(run.output.split()[-1]))

    def models(self) -> dict[str, Path]:
        """Installs and trains whatever is missing."""
        # Ultralytics would otherwise send usage statistics and install packages by itself.
        settings = {"OFFLINE": "true", "AUTOINSTALL": "false", "CONFIG_DIR": str(self.peer)}
        os.environ.update({f"YOLO_{name}": value for name, value in settings.items()})
        # So would OpenVINO, except in CI.
        os.environ["CI"] = "true"
        for network in NETWORKS.values():
            if (self.peer / f"{network}_openvino_model").exists():
                continue
            install = [self.peer / "bin/python", "-m", "pip", "install", "--quiet", "-r"]
            for step in (
                [ROOT / "scripts/create-environment", HERE / "peer.yml", self.peer],
                [*install, HERE / "requirements.txt"],
            ):
                subprocess.run(list(map(str, step)), stdout=sys.stderr, check=True)
            self.call_peer("prepare", WGISD, self.peer / network)
        return {
            f"{network}, {runtime}": self.peer / (NETWORKS[network] + RUNTIMES[runtime])
            for network, runtime in itertools.product(NETWORKS, RUNTIMES)
        }

    @cached_property
    def fastest_peer(self) -> tuple[str, Path, str]:
        """The name, model and tracker of the fastest pairing."""

        def select_fastest(pairings: dict[str, tuple[Path, str]]) -> tuple[str, Path, str]:
            run = partial(self.time_peer, "run", WINE_ROW, "--max-frames", SELECTION_FRAME_COUNT)
            programs = {
                name: partial(run, "--model", model, "--tracker", tracker)
                for name, (model, tracker) in pairings.items()
            }
            seconds = compare_timings(f"{SELECTION_FRAME_COUNT} frames of wine-row", programs, 1)
            name = min(seconds, key=seconds.__getitem__)
            return name, *pairings[name]

        network, model, _ = select_fastest(
            {name: (model, "bytetrack") for name, model in self.models().items()}
        )
        return select_fastest(
            {f"{network}, {name}": (model, tracker) for name, tracker in TRACKERS.items()}
        )

    def count(self) -> None:
        peer_name, model, tracker = self.fastest_peer
        phone_videos = sorted(self.phone.glob("*/video.mp4"))
        if not phone_videos:
            print(f"\n{self.phone} has no phone footage. See docs/benchmarks.md#speed.")
        results = self.out / "count"
        for video in [WINE_ROW, *phone_videos]:
            count = partial(vinea, "count", video, "-o")
            programs: dict[str, Callable[[], Run]] = {
                "vinea count": partial(count, results),
                peer_name: partial(
                    self.time_peer, "run", video, "--model", model, "--tracker", tracker
                ),
                "FFmpeg, decoding alone": partial(decode, video),
            }
            if video == WINE_ROW:
                programs["vinea count --overlay"] = partial(
                    count, self.out / "overlay", "--overlay"
                )
            compare_timings(f"Counting {video.parent.name}", programs, self.repeats)
            summary = json.loads((results / "summary.json").read_text())
            print(f"\nThose runs of vinea: count {summary['count']}", end="")
            if video == WINE_ROW:
                print(f", overlay {(self.out / 'overlay/overlay.mp4').stat().st_size / 1e6:.1f} MB")
            else:
                metrics = evaluate("tracks", video.with_name("gt.txt"), results / "tracks.txt")
                print(f" of {metrics['true_count']}, HOTA {100 * metrics['HOTA']:.1f}")

    def strides(self) -> None:
        self.models()
        tracks = self.out / "tracks.txt"
        print("\nOn pizzutello-a, from the authors' boxes:")
        for (name, file), stride in itertools.product(TRACKERS.items(), (1, 2, 4)):
            self.call_peer("follow", CLIP, tracks, "--tracker", file, "--stride", stride)
            print(
                f"{name}, stride {stride}: {get_metric('tracks', CLIP / 'gt.txt', tracks, 'HOTA')}"
            )
        for name, arguments in (
            ("", ["--detections", CLIP / "det-authors.txt"]),
            (", from fast", []),
        ):
            vinea("count", CLIP / "video.mp4", *arguments, "-o", self.out)
            print(f"vinea{name}: {get_metric('tracks', CLIP / 'gt.txt', tracks, 'HOTA')}")

    def detect(self) -> None:
        pairing_name, model, _ = self.fastest_peer
        peer_name = pairing_name.rpartition(", ")[0]
        images = sorted((WGISD / "data").glob("*.jpg"))
        directory = self.out / "images"
        directory.mkdir()
        for image in images:
            (directory / image.name).symlink_to(image)
        settings = {"vinea detect": (), "vinea detect --min-score 0.001": ("--min-score", 0.001)}
        programs: dict[str, Callable[[], Run]] = {
            name: partial(vinea, "detect", directory, *options, "-o", self.out / name)
            for name, options in settings.items()
        }
        programs[peer_name] = partial(self.time_peer, "run", directory, "--model", model)
        compare_timings(f"Detecting in {len(images)} images", programs, self.repeats)
        print()
        for name in settings:
            metrics = evaluate("boxes", WGISD / "test.txt", self.out / name / "annotations.json")
            values = (f"{key} {100 * metrics[key]:.1f}" for key in ("AP50", "precision", "recall"))
            print(f"{name}, on the test split: {', '.join(values)}")

        yolo: list[str | Path] = [self.peer / "bin/yolo", "detect", "predict", "save=False"]
        yolo += ["imgsz=384,640", f"source={images[0]}", f"model={self.peer / 'yolo26n.onnx'}"]
        programs = {
            "vinea detect": partial(vinea, "detect", images[0], "-o", self.out / "one"),
            "yolo predict, YOLO26n, ONNX Runtime": partial(measure_command, yolo),
        }
        compare_timings("One image", programs, self.repeats)

    def train(self) -> None:
        self.models()
        train = partial(vinea, "train", WGISD / "train.txt", "-o", self.out / "model", "--steps")

        def epoch() -> Run:
            # 13 steps of 16 samples are two epochs of 104 images.
            run = train(13, "--arch", "yolov5n", "--view-px", 640)
            return replace(run, seconds=run.seconds / 2)

        programs: dict[str, Callable[[], Run]] = {
            "Ultralytics YOLOv5nu, an epoch": partial(self.time_peer, "epoch", WGISD),
            "vinea yolov5n, an epoch": epoch,
            f"vinea from its backbone, {TRAINING_STEPS} steps": partial(train, TRAINING_STEPS),
        }
        compare_timings("Training", programs, 1)
        model_path = self.out / "model/model.safetensors"
        print(f"\nThat model on WGISD test: {get_ap50(self.out, model_path)}")

    def propagate(self) -> None:
        vinea("count", WINE_ROW, "-o", self.out)
        rows = (self.out / "tracks.txt").read_text().splitlines(keepends=True)
        drawn = self.out / "drawn.txt"
        drawn.write_text("".join(row for row in rows if int(row.split(",")[0]) % 5 == 1))
        arguments = ["label", "boxes", WINE_ROW, "--keyframes", drawn, "--no-images"]
        programs: dict[str, Callable[[], Run]] = {
            "FFmpeg, decoding alone": partial(decode, WINE_ROW),
            "vinea label boxes": partial(vinea, *arguments, "-o", self.out / "propagated"),
        }
        compare_timings("Propagating boxes in wine-row", programs, self.repeats)

    def adapt(self) -> None:
        out, video, ground_truth = self.out / "adapted", CLIP / "video.mp4", CLIP / "gt.txt"
        compare_timings(
            "pizzutello-a", {"vinea adapt": partial(vinea, "adapt", video, "-o", out)}, 1
        )
        vinea(
            "detect", video, "--model", out / "model.safetensors", "--min-score", 0.001, "-o", out
        )
        print(f"\n{get_metric('boxes', ground_truth, out / 'annotations.json', 'AP50')}", end=", ")
        print(get_metric("tracks", ground_truth, out / "count/video/tracks.txt", "HOTA"))

    def causal(self) -> None:
        corners.time_online(CLIP / "video.mp4")

    def corners(self) -> None:
        corners.time_images(sorted((WGISD / "data").glob("*.jpg")), self.out)
        corners.time_videos(WINE_ROW, self.out)
        corners.time_crowds(CLIP, self.out)


PARTS = ["count", "strides", "detect", "train", "propagate", "adapt", "causal", "corners"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    add("--peer", type=Path, default=ROOT / "build/peer", help="the peers' environment and models")
    add("--phone", type=Path, default=ROOT / "build/phone", help="the rendered phone footage")
    add("--threads", type=int, default=2, help="the cores for each program")
    add("--repeats", type=int, default=3, help="runs of each program, in turn")
    arguments = parser.parse_args()
    if not WINE_ROW.is_file():
        parser.error(f"{WINE_ROW} is missing")
    if arguments.threads < 1 or arguments.repeats < 1:
        parser.error("--threads and --repeats must be at least 1")
    # Every program takes its number of threads from this.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])
    print(describe_cpu())
    with tempfile.TemporaryDirectory() as out:
        bench = Bench(arguments.peer.resolve(), arguments.phone, arguments.repeats, Path(out))
        for part in arguments.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
