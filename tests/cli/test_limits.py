"""Each limit of docs/security.md, just past it, under a memory cap. `-s` prints the times."""

import io
import json
import os
import resource
import struct
import subprocess
import time
import zipfile

import numpy as np
import pytest
from PIL import Image

HEADER = "block,video,length_m,block_length_m\n"
DEEP = "[" * 1_000_000
SIDE = 16_383


def encode_image(file_format, **options):
    stream = io.BytesIO()
    Image.new("RGB", (291, 77)).save(stream, file_format, **options)
    return stream.getvalue()


def make_oversized_image(file_format, layout, **options):
    """An image whose header states 268 megapixels."""
    data = encode_image(file_format, **options)
    for side in (291, 77):
        before = struct.pack(layout, side)
        assert before in data
        data = data.replace(before, struct.pack(layout, SIDE), 1)
    return data


def make_lossless_webp():
    data = encode_image("WEBP", lossless=True)
    return data[:21] + struct.pack("<I", 2**28 - 1) + data[25:]


def make_video(side, frames):
    return f"YUV4MPEG2 W{side} H{side} F30:1 Cmono\n".encode() + b"FRAME\nxxxx" * frames


def make_coco(annotations, side=65_535):
    images = [{"id": 1, "width": side, "height": side}]
    return json.dumps({"images": images, "annotations": [{"image_id": 1} | a for a in annotations]})


def make_cvat(shapes, side=1000):
    return f'<annotations><image width="{side}" height="{side}">{shapes}</image></annotations>'


def make_zip(name, data):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, data)
    return stream.getvalue()


def make_2_gb_zip():
    data = b"0" * 1234
    return make_zip("a.txt", data).replace(struct.pack("<I", len(data)), struct.pack("<I", 2**31))


def make_zip_with_3_million_files():
    data = make_zip("a.txt", "")
    record = struct.pack("<4sQ20xQ16x4s16x", b"PK\6\6", 44, 3_000_000, b"PK\6\7")
    return data[:-22] + record + data[-22:]


def make_wgisd(count, data=b"", side=1100):
    header = io.BytesIO()
    shape = {"descr": "|u1", "fortran_order": False, "shape": (side, side, count)}
    np.lib.format.write_array_header_1_0(header, shape)
    stream = io.BytesIO()
    Image.new("L", (side, side)).save(stream, "PNG")
    masks = make_zip("arr_0.npy", header.getvalue() + data)
    return {
        "train.txt": "a",
        "data/a.png": stream.getvalue(),
        "data/a.txt": "",
        "data/a.npz": masks,
    }


def make_yolo(labels):
    return {"set/a.jpg": encode_image("JPEG"), "set/a.txt": labels}


def make_model(header):
    return struct.pack("<Q", len(header)) + header.encode()


ROWS = range(10_001)
BOX = '<box label="{}" xtl="1" ytl="1" xbr="2" ybr="2"/>'
VOC_BOX = "<object><name>a</name><bndbox xmin='1' ymin='1' xmax='2' ymax='2'/></object>"
CONVERT = "convert {} --to coco"

# The command, with {} for the first file; what the message names; and the files. A number stands
# for that many zeros.
CASES = {
    "jpeg": ("detect {}", "250 megapixels", lambda: {"a.jpg": make_oversized_image("JPEG", ">H")}),
    "png": ("detect {}", "250 megapixels", lambda: {"a.png": make_oversized_image("PNG", ">I")}),
    "tiff": ("detect {}", "250 megapixels", lambda: {"a.tif": make_oversized_image("TIFF", "<I")}),
    "bigtiff": (
        "detect {}",
        "250 megapixels",
        lambda: {"a.tif": make_oversized_image("TIFF", "<I", big_tiff=True)},
    ),
    "bmp": ("detect {}", "250 megapixels", lambda: {"a.bmp": make_oversized_image("BMP", "<I")}),
    "webp": ("detect {}", "250 megapixels", lambda: {"a.webp": make_oversized_image("WEBP", "<H")}),
    "lossless webp": ("detect {}", "250 megapixels", lambda: {"a.webp": make_lossless_webp()}),
    "frame": ("count {}", "70 megapixels", lambda: {"a.y4m": make_video(9000, 1)}),
    "frames": ("count {}", "2000000 frames", lambda: {"a.y4m": make_video(2, 2_000_001)}),
    "frame number": (CONVERT, "to 2000000", lambda: {"gt.txt": "2000001,1,0,0,9,9"}),
    "image side": (CONVERT, "to 65535", lambda: {"a.json": make_coco([], 65_536)}),
    "coordinate": (CONVERT, "1,000,000 px", lambda: {"gt.txt": "1,1,0,0,9,1000001"}),
    "coco boxes": (
        CONVERT,
        "10000 boxes",
        lambda: {"a.json": make_coco({"bbox": [i, 0, 9, 9]} for i in ROWS)},
    ),
    "mot boxes": (
        CONVERT,
        "10000 boxes",
        lambda: {"gt.txt": "".join(f"1,{i},0,0,9,9\n" for i in ROWS)},
    ),
    "yolo boxes": (
        "convert set --to coco",
        "10000 boxes",
        lambda: make_yolo("".join(f"0 0.{i} 0.5 0.1 0.1\n" for i in ROWS)),
    ),
    "voc boxes": (
        "convert set --to coco",
        "10000 boxes",
        lambda: {"set/a.xml": f"<annotation>{VOC_BOX * len(ROWS)}</annotation>"},
    ),
    "cvat boxes": (
        CONVERT,
        "10000 boxes",
        lambda: {"a.xml": make_cvat(BOX.format("a") * len(ROWS))},
    ),
    "class names": (
        CONVERT,
        "10000 classes",
        lambda: {"a.xml": make_cvat("".join(map(BOX.format, ROWS)))},
    ),
    "class number": ("convert set --to coco", "to 100000", lambda: make_yolo("100001 .5 .5 .1 .1")),
    "coco mask": (
        CONVERT,
        "250 megapixels",
        lambda: {"a.json": make_coco([{"segmentation": [[0, 0, 65_000, 0, 0, 65_000]]}])},
    ),
    "cvat mask": (
        CONVERT,
        "250 megapixels",
        lambda: {"a.xml": make_cvat('<mask rle="1" width="65000" height="65000"/>', 65_000)},
    ),
    "outline": (
        CONVERT,
        "10,000,000 px",
        lambda: {"a.json": make_coco([{"segmentation": [[0, 0, 9, 900_000] * 9000]}], 10)},
    ),
    "npz size": (CONVERT, "10 GB", lambda: make_wgisd(9000)),
    "npz outlines": (
        CONVERT,
        "10,000,000 px",
        lambda: make_wgisd(10, (b"\1" * 11_000 + b"\0" * 11_000) * 550),
    ),
    "zip size": (CONVERT, "100 times", lambda: {"a.zip": make_2_gb_zip()}),
    "zip files": (CONVERT, "2000000 files", lambda: {"a.zip": make_zip_with_3_million_files()}),
    "labels file": (CONVERT, "4 GB", lambda: {"a.json": 4_000_000_001}),
    "photo file": ("detect {}", "4 GB", lambda: {"a.jpg": 4_000_000_001}),
    "model file": ("detect a.jpg --model {}", "4 GB", lambda: {"m": 4_000_000_001}),
    "colmap file": (
        "count {} --colmap .",
        "4 GB",
        lambda: {"a.y4m": make_video(2, 2), "cameras.bin": 4_000_000_001},
    ),
    "model header": (
        "detect a.jpg --model {}",
        "16 MB",
        lambda: {"m": make_model(" " * 16_000_001)},
    ),
    "model nesting": ("detect a.jpg --model {}", "100 levels", lambda: {"m": make_model(DEEP)}),
    "corrections nesting": ("count a.mp4 --corrections {}", "100 levels", lambda: {"c": DEEP}),
    "result nesting": ("demo -o out", "100 levels", lambda: {"out/run.json": DEEP}),
    "yaml nesting": (CONVERT, "levels", lambda: {"data.yaml": DEEP}),
    "corrections file": ("count a.mp4 --corrections {}", "100 MB", lambda: {"c": 100_000_001}),
    "sheet file": ("survey {}", "10 MB", lambda: {"a.csv": 10_000_001}),
    "sheet lines": (
        "survey {}",
        "10000 lines",
        lambda: {"a.csv": HEADER + "a,b,1,2\n" * len(ROWS)},
    ),
    "threads": ("demo --threads 1025", "1024", lambda: {"unused": ""}),
}


@pytest.mark.parametrize("case", CASES)
def test_an_input_past_a_limit_is_rejected_by_name(case, program, tmp_path):
    command, limit, make = CASES[case]
    files = make()
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with (tmp_path / name).open("wb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
    start, before = time.perf_counter(), os.times()
    result = subprocess.run(
        [program, *command.format(*files).split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000,) * 2),
    )
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"{case}: {time.perf_counter() - start:.2f} s, {cpu:.2f} s of CPU")
    assert result.returncode == 2, result.stderr
    assert limit in result.stderr
