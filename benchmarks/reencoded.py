"""Counts each clip as other phones and programs would have saved it, against its own count.

The clips must be H.264 in limited-range BT.709. Their other encodings are in build/encodings.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
CLIPS = ROOT.parent / "shared/data/clips"
WORK = ROOT / "build/encodings"

FFMPEG = "ffmpeg -nostdin -v error -y -threads 1"
READ = f"{FFMPEG} -i ../plain.mp4"
H264 = "-c:v libopenh264 -profile:v high -rc_mode off -qmin 18 -qmax 18 -g 30 -threads 1"
X265 = "x265 --log-level error --no-progress --y4m --input - --preset ultrafast --crf 18 --pools 1"


def make_filter_command(filters: str) -> str:
    return f"{READ} -vf '{filters}' -fps_mode passthrough {H264} out.mp4"


def make_rotation_command(pixels: str, tag: str) -> str:
    """The same pixels, rotated losslessly, with the rotation tag that restores them."""
    store = f"{READ} -vf {pixels} -c:v ffvhuff -f nut -"
    return f"{store} | {FFMPEG} {tag} -i - -c copy -color_range tv -colorspace bt709 out.mkv"


def make_hevc_command(filters: str, options: str) -> str:
    pixels = f"{READ} -vf {filters} -strict -1 -f yuv4mpegpipe -"
    wrap = f"{FFMPEG} -r $RATE -f hevc -i - -c copy -tag:v hvc1 out.mov"
    return f"{pixels} | {X265} --bframes 0 --keyint 30 {options} --output - | {wrap}"


def make_hdr_command(name: str, transfer: str) -> str:
    light = f"format=gbrp16,lut3d=../../{name}.cube,scale=out_color_matrix=bt2020nc:out_range=tv"
    tags = f"--colorprim bt2020 --transfer {transfer} --colormatrix bt2020nc"
    return make_hevc_command(f"{light},format=yuv420p10", f"--output-depth 10 {tags}")


def make_concat_command(*parts: str) -> str:
    graph = "".join(f"[0]{part},setpts=N/FRAME_RATE/TB[p{i}];" for i, part in enumerate(parts))
    graph += "".join(f"[p{i}]" for i in range(len(parts))) + f"concat={len(parts)}"
    return f"{READ} -filter_complex '{graph},setpts=N/'$RATE/TB -r $RATE {H264} out.mp4"


# Every frame has the plain file's pixels, so the count must be the same.
SAME = {
    "MOV": f"{READ} -c copy out.mov",
    "MKV": f"{READ} -c copy out.mkv",
    "AVI": f"{READ} -c copy -r $RATE -bsf:v h264_mp4toannexb out.avi",
    "wrong length in the header": f"{READ} -c copy -f matroska -metadata DURATION=00:00:01 - "
    ">out.mkv",
    "sound, timecode and cover art": f"{READ} -frames:v 1 cover.jpg && {READ} -f lavfi -i sine=d=3 "
    "-i cover.jpg -map 1 -map 0 -map 2 -c:v copy -disposition:v:1 attached_pic "
    "-timecode 00:00:00:00 out.mp4",
    "lossless, every frame a keyframe": make_rotation_command("null", ""),
    "turned 90": make_rotation_command("transpose=clock", "-display_rotation 90"),
    "turned 180": make_rotation_command("hflip,vflip", "-display_rotation 180"),
    "turned 270": make_rotation_command("transpose=cclock", "-display_rotation 270"),
    "mirrored": make_rotation_command("hflip", "-display_hflip"),
}
NEAR = {
    "non-square pixels": make_filter_command("scale=iw*3/4:ih"),
    "HEVC": make_hevc_command("null", "--colormatrix bt709"),
    "VP9": f"{READ} -c:v libvpx-vp9 -deadline realtime -cpu-used 8 -crf 24 -b:v 0 out.webm",
    "AV1": f"SVT_LOG=1 {READ} -c:v libsvtav1 -preset 12 -crf 24 -svtav1-params lp=1 out.mp4",
    "full range": make_filter_command("scale=out_range=pc"),
    "BT.601": make_filter_command("scale=out_color_matrix=bt601"),
    "10-bit HLG": make_hdr_command("hlg", "arib-std-b67"),
    "10-bit PQ": make_hdr_command("pq", "smpte2084"),
    "variable rate": make_filter_command(r"select=mod(n+1\,7)"),
    "10 Hz": make_filter_command("fps=10"),
    "30 Hz": make_filter_command("fps=30"),
    "60 Hz": make_filter_command("fps=60"),
    "720p": make_filter_command("scale=1280:720"),
    "1080p": make_filter_command("scale=1920:1080"),
    "4K": make_filter_command("scale=3840:2160:flags=bilinear"),
    "portrait": make_filter_command("scale=1080:608,setsar=1,pad=1080:1920:0:656"),
    "a pause": make_concat_command(
        "trim=end_frame=50,tpad=stop=30:stop_mode=clone", "trim=start_frame=50"
    ),
    "a step back": make_concat_command(
        "trim=end_frame=60", "trim=start_frame=41:end_frame=59,reverse", "trim=start_frame=40"
    ),
    "a return": make_concat_command("null", "reverse"),
}


def write_hdr_tables() -> None:
    """From BT.709 to BT.2100's two signals, with white at 203 cd/m² as in ITU-R BT.2408."""
    steps = np.linspace(0, 1, 65)
    baseline = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], -1).reshape(-1, 3)
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = np.maximum(203 * baseline**2.4 @ np.transpose(to_bt2020), 1e-9)
    power = (nits / 10_000) ** 0.1593017578125
    pq = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    scene = nits / 1000 * (nits / 1000 @ [0.2627, 0.6780, 0.0593])[:, None] ** (1 / 1.2 - 1)
    upper = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
    hlg = np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
    for name, table in {"pq": pq, "hlg": hlg}.items():
        np.savetxt(WORK / f"{name}.cube", table, "%.5f", header="LUT_3D_SIZE 65", comments="")


def make_encoding(directory: Path, command: str, rate: str) -> Path:
    if not (directory / "made").exists():
        directory.mkdir(exist_ok=True)
        shell = ["bash", "-o", "pipefail", "-c", f"RATE={rate}; {command} && touch made"]
        subprocess.run(shell, cwd=directory, check=True)
    return next(directory.glob("out.*"))


def run_count(program: Path, video: Path) -> tuple[int, bytes]:
    out = video.parent / "count"
    command: list[str | Path] = [program, "count", video, "-o", out, "--threads", "1", "--quiet"]
    subprocess.run(command, capture_output=True, check=True)
    return json.loads((out / "summary.json").read_bytes())["count"], (
        out / "tracks.txt"
    ).read_bytes()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="*", type=Path, default=sorted(CLIPS.glob("*/video.mp4")))
    parser.add_argument("--frames", type=int, default=500, help="the most of each clip to use")
    parser.add_argument("--only", nargs="+", choices=[*SAME, *NEAR], default=[*SAME, *NEAR])
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bin/vinea")
    arguments = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    write_hdr_tables()
    misses = 0
    for clip in arguments.clips:
        directory = WORK / f"{clip.parent.name}-{clip.stem}-{arguments.frames}"
        directory.mkdir(exist_ok=True)
        cut = [
            "-i",
            clip,
            "-frames:v",
            str(arguments.frames),
            "-c",
            "copy",
            directory / "plain.mp4",
        ]
        subprocess.run([*FFMPEG.split(), *cut], check=True)
        probe = "ffprobe -v error -select_streams v:0 -show_entries stream=r_frame_rate -of csv=p=0"
        rate = subprocess.check_output([*probe.split(), clip], text=True).strip().split("/1")[0]
        baseline, tracks = run_count(arguments.program, directory / "plain.mp4")
        print(f"{directory.name}: {baseline}", flush=True)
        for name in arguments.only:
            actual, rerun = run_count(
                arguments.program, make_encoding(directory / name, (SAME | NEAR)[name], rate)
            )
            missed = abs(actual - baseline) > (0 if name in SAME else 0.1 * baseline)
            misses += missed
            note = "  MISSED" if missed else "  the same tracks" if rerun == tracks else ""
            print(f"  {name:32}{actual:4}{note}", flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
