import csv
import json
import re
import shutil
import statistics
import struct
import subprocess
import time

import pytest

HEADER = "block,row,video,length_m,hand_count,bunch_g,block_length_m\n"
SHEET = HEADER + (
    "North,1,1.mp4,2,14,180,500\nNorth,2,2.mp4,2.5,17,200,500\n"
    "South,1,3.mp4,2,,150,300\nSouth,2,4.mp4,2,,160,300\n"
)


def read_csv(directory):
    with (directory / "rows.csv").open(newline="") as file:
        return json.loads((directory / "summary.json").read_text()), list(csv.DictReader(file))


def get_recounted_videos(directory):
    """A cached count is a link to the one in the earlier result."""
    records = directory.glob("count/*/stretch.msgpack")
    return sorted(record.parent.name for record in records if record.stat().st_nlink == 1)


def test_survey_follows_the_formula_and_counts_only_what_changed(vinea, videos):
    def survey(sheet, *options):
        (videos / "sheet.csv").write_text(sheet)
        return vinea("survey", "sheet.csv", "-o", "out", *options), *read_csv(videos / "out")

    result, summary, rows = survey(SHEET)
    counts = [int(row["count"]) for row in rows]
    assert min(counts) > 0
    correction = (14 + 17) / sum(counts[:2])
    north, south = summary["blocks"]
    assert (north["name"], north["basis"], south["basis"]) == ("North", "own", "borrowed")
    assert north["bunches"] == pytest.approx(31 / 4.5 * 500)
    assert south["yield_kg"] == pytest.approx(correction * sum(counts[2:]) / 4 * 300 * 0.155)
    assert 0 < south["yield_low_kg"] < south["yield_kg"] < south["yield_high_kg"]
    assert "borrows" in result.stdout
    assert get_recounted_videos(videos / "out") == ["1", "2", "3", "4"]

    vinea("count", "3.mp4", "--length-m", 2, "-o", "alone")
    for name in ("tracks.txt", "report.html"):
        assert (videos / "alone" / name).read_bytes() == (
            videos / "out/count/3" / name
        ).read_bytes()

    (videos / "1.mp4").touch()
    result, summary, _ = survey(SHEET.replace(",14,", ",,").replace(",17,", ",,"))
    assert get_recounted_videos(videos / "out") == []
    assert summary["blocks"][0]["yield_kg"] is None
    assert summary["blocks"][0]["bunches"] == pytest.approx(sum(counts[:2]) / 4.5 * 500)
    assert "visible bunches" in result.stdout

    shutil.copy2(videos / "3.mp4", videos / "2.mp4")
    _, _, rows = survey(SHEET.replace("South,1,3.mp4,2,,150,300\n", ""))
    assert get_recounted_videos(videos / "out") == ["2"]
    assert int(rows[1]["count"]) == counts[2]

    survey(HEADER + "A,1,1.mp4,2,,,9\n", "--min-score", "0.5")
    assert get_recounted_videos(videos / "out") == ["1"]

    record = videos / "out/count/1/stretch.msgpack"
    record.write_bytes(record.read_bytes()[:500])
    survey(HEADER + "A,1,1.mp4,2,,,9\n", "--min-score", "0.5")
    assert get_recounted_videos(videos / "out") == ["1"]
    record.write_bytes(record.read_bytes().replace(b"format_version\x01", b"format_version\x02"))
    error = vinea("survey", "sheet.csv", "-o", "out", "--min-score", "0.5", status=2)
    assert "newer vinea" in error.stderr
    record.write_bytes(b"\x91" * 3_000_000)
    error = vinea("survey", "sheet.csv", "-o", "out", "--min-score", "0.5", status=2)
    assert "100 levels" in error.stderr


def test_both_sides_of_a_stretch_are_one_sample(vinea, videos):
    lines = [
        "A,1,1.mp4,2,14,180,500",
        "A,1,2.mp4,2,14,180,500",
        "A,2,3.mp4,2,17,200,500",
        "A,2,4.mp4,2,17,200,500",
    ]
    (videos / "sheet.csv").write_text(HEADER + "\n".join(lines))
    error = vinea("survey", "sheet.csv", "-o", "out", status=2)
    assert error.stderr.count("add the columns stretch and side") == 2

    sides = ["east", "west"] * 2
    named_lines = [f"top,{side},{line}" for side, line in zip(sides, lines, strict=True)]
    (videos / "sheet.csv").write_text("stretch,side," + HEADER + "\n".join(named_lines))
    vinea("survey", "sheet.csv", "-o", "out")
    summary, rows = read_csv(videos / "out")
    block = summary["blocks"][0]
    assert [block[key] for key in ("filmed", "hand_counted", "weighed", "filmed_m")] == [2, 2, 2, 4]
    assert block["correction"] == pytest.approx(31 / (summary["count"] / 2))
    assert block["yield_kg"] == pytest.approx(31 / 4 * 500 * 0.19)
    assert [(row["stretch"], row["side"]) for row in rows] == [("top", side) for side in sides]


def test_a_copied_video_is_rejected(vinea, videos):
    def run_survey(second_video, status=2):
        lines = f"A,1,1.mp4,2,,,500\nB,2,{second_video},2,,,500\n"
        (videos / "sheet.csv").write_text(HEADER + lines)
        return vinea("survey", "sheet.csv", "-o", "out", status=status).stderr

    shutil.copy(videos / "1.mp4", videos / "copy.mp4")
    for cell in ("copy.mp4", "2.mp4; copy.mp4"):
        assert "copy.mp4 is a copy of 1.mp4 on line 2" in run_survey(cell)
        assert not (videos / "out").exists()

    remux = ["ffmpeg", "-v", "error", "-i", "1.mp4", "-c", "copy", "remuxed.mov"]
    subprocess.run(remux, cwd=videos, check=True)
    assert "line 3: remuxed.mov is a copy of 1.mp4 on line 2" in run_survey("remuxed.mov")
    assert not (videos / "out/summary.json").exists()

    for name in ("1.mp4", "copy.mp4"):
        (videos / name).write_bytes(b"")
    assert run_survey("copy.mp4", status=3).count("is left out") == 2


def test_a_cell_lists_the_chapters_of_one_take(vinea, videos):
    (videos / "sheet.csv").write_text(HEADER + "A,1,1.mp4; 2.mp4,4,,,500\n")
    vinea("survey", "sheet.csv", "-o", "out")
    vinea("count", "1.mp4", "2.mp4", "-o", "alone")
    assert (videos / "out/count/1/tracks.txt").read_text() == (
        videos / "alone/tracks.txt"
    ).read_text()
    assert read_csv(videos / "out")[0]["frames"] == 32

    shutil.copy(videos / "3.mp4", videos / "2.mp4")
    vinea("survey", "sheet.csv", "-o", "out")
    assert get_recounted_videos(videos / "out") == ["1"]


def test_a_changed_program_counts_again_and_keeps_corrections(vinea, program, videos):
    (videos / "sheet.csv").write_text(HEADER + "A,1,1.mp4,2,,,500\nA,2,2.mp4,2,,,500\n")
    vinea("survey", "sheet.csv", "-o", "out")
    uncorrected_count = read_csv(videos / "out")[0]["count"]
    for name in ("1", "2"):
        entry = json.loads((videos / f"out/count/{name}/summary.json").read_text())["correction"]
        corrections = {"format_version": 1, "corrections": [entry | {"struck": [1]}]}
        (videos / f"{name}.json").write_text(json.dumps(corrections))

    # An installation whose library differs only in its source fingerprint.
    generated_file = program.parents[1] / "source_fingerprint.cc"
    fingerprint = re.search(rb"[0-9a-f]{64}", generated_file.read_bytes())[0]
    library = program.with_name("libvinea.so").read_bytes()
    assert fingerprint in library
    (videos / "libvinea.so").write_bytes(library.replace(fingerprint, fingerprint[::-1]))
    changed_program = shutil.copy(program, videos / "vinea")
    model = program.parents[3] / "models/fast.safetensors"
    arguments = ["survey", "sheet.csv", "-o", "out", "--model", model, "--corrections", "1.json"]

    vinea(*arguments, "--corrections", "2.json")
    assert get_recounted_videos(videos / "out") == []
    subprocess.run([changed_program, *arguments], cwd=videos, check=True)
    assert get_recounted_videos(videos / "out") == ["1", "2"]
    summary = read_csv(videos / "out")[0]
    assert summary["count"] == uncorrected_count - 1
    assert "had corrections for 2.mp4," in summary["warnings"][0]


def test_the_source_fingerprint_changes_with_any_source_but_tests(program, tmp_path):
    def compute_fingerprint(name, text):
        (tmp_path / "src" / name).write_text(text)
        script = program.parents[3] / "cmake/SourceFingerprint.cmake"
        variables = [f"-DSOURCE_DIR={tmp_path}", f"-DOUTPUT_FILE={tmp_path}/out.cc"]
        subprocess.run(["cmake", *variables, "-P", script], check=True)
        return (tmp_path / "out.cc").read_text()

    (tmp_path / "src").mkdir()
    original = compute_fingerprint("a.cc", "1")
    assert compute_fingerprint("a_test.cc", "1") == original
    assert compute_fingerprint("a.cc", "2") != original


def test_an_interrupted_survey_resumes(vinea, program, videos):
    (videos / "sheet.csv").write_text(SHEET)
    command = [program, "survey", "sheet.csv", "-o", "out", "--quiet"]
    counted = "out/.vinea-work/*/count-????????????????/stretch.msgpack"
    with subprocess.Popen(command, cwd=videos, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(videos.glob(counted)):
            time.sleep(0.01)
        process.kill()
    assert "Kept the earlier counts" in vinea("survey", "sheet.csv", "-o", "out").stderr
    assert [row["status"] for row in read_csv(videos / "out")[1]] == ["counted"] * 4


def test_unreadable_videos_are_left_out_with_their_lengths(vinea, videos):
    (videos / "2.mp4").write_text("not a video")
    whole = (videos / "3.mp4").read_bytes()
    (videos / "3.mp4").write_bytes(whole[: len(whole) * 3 // 4])
    lines = "A,1,1.mp4,2,14,200,500\nA,2,2.mp4,50,400,,500\nA,3,3.mp4,50,,,500\n"
    (videos / "sheet.csv").write_text(HEADER + lines)
    for _ in range(2):
        result = vinea("survey", "sheet.csv", "-o", "out", status=3)
        assert "2.mp4 (line 3) is left out" in result.stderr
        assert "3.mp4 (line 4) is left out" in result.stderr
        summary, rows = read_csv(videos / "out")
        assert summary["blocks"][0]["yield_kg"] == pytest.approx(14 / 2 * 500 * 0.2)
        assert summary["blocks"][0]["yield_low_kg"] is None
        assert [(row["count"], row["status"]) for row in rows[1:]] == [("", "unreadable")] * 2
        assert "Too few samples" in result.stdout


def test_a_bad_sheet_is_rejected_whole_before_anything_is_counted(vinea, videos):
    lines = "A,1,1.mp4,2,,,500\nA,2,gone.mp4,2,,,500\nA,3,3.mp4,0,,,500\nA,4,4.mp4,2,,,600\n"
    (videos / "sheet.csv").write_text(HEADER + lines)
    problems = vinea("survey", "sheet.csv", "-o", "out", status=2).stderr.splitlines()[1:]
    assert [problem.split(":")[0].strip() for problem in problems] == ["line 3", "line 4", "line 5"]
    assert not (videos / "out").exists()


def test_the_template_lists_the_videos_and_can_be_filled_in(vinea, stretches, tmp_path):
    names = ["=1+1.mp4", "row2.MOV", "row10.mp4", "west/row2.mp4"]
    (tmp_path / "vines/west").mkdir(parents=True)
    for number, name in enumerate(names, 1):
        shutil.copy(stretches / f"{number}.mp4", tmp_path / "vines" / name)
    for unrelated_files in ("._row2.MOV", ".DS_Store", "notes.txt"):
        (tmp_path / "vines" / unrelated_files).touch()

    assert "vines/survey.csv" in vinea("survey", "--template", "vines").stdout
    sheet = tmp_path / "vines/survey.csv"
    text = sheet.read_text()
    lines = list(csv.DictReader(text.splitlines()))
    assert [line["video"] for line in lines] == ["'=1+1.mp4", *names[1:]]
    assert [line["block"] for line in lines] == ["vines"] * 3 + ["west"]

    sheet.write_text(text.replace("," * 10, ",2,,,100,,,,,,"))
    assert "exists" in vinea("survey", "--template", "vines", status=2).stderr
    vinea("survey", sheet, "-o", "out")
    rows = read_csv(tmp_path / "out")[1]
    assert [row["row"] for row in rows] == ["'=1+1", "row2", "row10", "row2"]
    assert rows[3]["report"] == "count/row2-2/report.html"

    vinea("survey", "--template", "vines", "-o", "sheets/new.csv")
    assert '"../vines/row10.mp4"' in (tmp_path / "sheets/new.csv").read_text()


def make_box(kind, *parts):
    payload = b"".join(parts)
    return struct.pack(">I4s", len(payload) + 8, kind) + payload


def write_tagged_video(source, file, utc_time, box):
    """Remuxes `source` with its index last, and appends `box` to the index."""
    remux = ["ffmpeg", "-v", "error", "-i", source, "-c", "copy", "-bitexact"]
    subprocess.run([*remux, "-metadata", f"creation_time={utc_time}", file], check=True)
    data = file.read_bytes()
    start = data.rindex(b"moov") - 4
    file.write_bytes(data[:start] + make_box(b"moov", data[start + 8 :], box))


def make_iphone_tags(location, local_time):
    tags = {b"location.accuracy.horizontal": b"4.7", b"location.ISO6709": location}
    tags[b"creationdate"] = local_time
    keys = [make_box(b"mdta", b"com.apple.quicktime." + key) for key in tags]
    items = [
        make_box(struct.pack(">I", number), make_box(b"data", struct.pack(">II", 1, 0), value))
        for number, value in enumerate(tags.values(), 1)
    ]
    handler = make_box(b"hdlr", bytes(8), b"mdta", bytes(14))
    key_list = make_box(b"keys", struct.pack(">II", 0, len(keys)), *keys)
    return make_box(b"meta", handler, key_list, make_box(b"ilst", *items))


def make_android_tags(location):
    return make_box(
        b"udta", make_box(b"\xa9xyz", struct.pack(">HH", len(location), 0x15C7), location)
    )


@pytest.fixture
def tagged_sheet(vinea, stretches, tmp_path):
    """The template of an iPhone's evening in California, an Android's morning in Australia, and a
    video without tags, filled in."""
    directory = tmp_path / "vines"
    directory.mkdir()
    iphone = make_iphone_tags(b"+38.5025-122.2654+041.250/", b"2026-09-14T18:30:00-0700")
    write_tagged_video(stretches / "1.mp4", directory / "1.mov", "2026-09-15T01:30:00Z", iphone)
    android = make_android_tags(b"-34.5333+138.9500/")
    write_tagged_video(stretches / "2.mp4", directory / "2.mp4", "2026-02-09T21:30:00Z", android)
    shutil.copy(stretches / "3.mp4", directory)
    vinea("survey", "--template", "vines")
    lines = list(csv.DictReader((directory / "survey.csv").read_text().splitlines()))
    values = {"length_m": 2, "hand_count": 15, "bunch_g": 200, "area_ha": 0.5}
    values |= {"row_spacing_m": 2.5, "vine_spacing_m": 0.8}
    with (directory / "survey.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, lines[0].keys())
        writer.writeheader()
        writer.writerows(line | values for line in lines)
    return directory / "survey.csv"


def test_phone_tags_reach_the_outputs_only_through_the_sheet(vinea, tagged_sheet, tmp_path):
    stdout = vinea("survey", tagged_sheet, "-o", "out").stdout
    summary, rows = read_csv(tmp_path / "out")
    assert [row["date"] for row in rows] == ["2026-09-14", "2026-02-10", ""]
    features = json.loads((tmp_path / "out/stretches.geojson").read_text())["features"]
    assert [feature["geometry"] for feature in features] == [
        {"type": "Point", "coordinates": [-122.2654, 38.5025]},
        {"type": "Point", "coordinates": [138.95, -34.5333]},
        None,
    ]
    assert list(features[0]["properties"]) == list(rows[0])
    assert features[0]["properties"]["count"] == int(rows[0]["count"])

    # 7.5 bunches a metre of 200 g, in 4000 m of row a hectare, with vines 0.8 m apart.
    (block,) = summary["blocks"]
    keys = ["yield_t_per_ha", "bunches_per_vine", "kg_per_vine"]
    assert [block[key] for key in keys] == pytest.approx([6, 6, 1.2])
    assert block["yield_t_per_ha_high"] == pytest.approx(block["yield_high_kg"] / 500)
    assert "6.00 t/ha" in stdout
    tables = [file.read_text().splitlines() for file in tmp_path.glob("out/count/*/bunches.csv")]
    bunches = [bunch for table in tables for bunch in csv.DictReader(table)]
    for column, distribution in block["distributions"].items():
        median = statistics.median(float(bunch[column]) for bunch in bunches if bunch[column])
        assert distribution["p50"] == pytest.approx(median, abs=0.11)

    tagged_sheet.write_text(re.sub(r",-?\d+\.\d{6}", ",", tagged_sheet.read_text()))
    vinea("survey", tagged_sheet, "-o", "private")
    for file in (tmp_path / "private").rglob("*.*"):
        assert file.suffix != ".geojson" and b"122.265" not in file.read_bytes()


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="GDAL's ogrinfo is not on PATH")
def test_gdal_reads_the_geojson(vinea, tagged_sheet, tmp_path):
    vinea("survey", tagged_sheet, "-o", "out")
    text = subprocess.check_output(
        ["ogrinfo", "-al", tmp_path / "out/stretches.geojson"], text=True
    )
    for expected in ["Feature Count: 3", "POINT (-122.2654 38.5025)", "count: Integer"]:
        assert expected in text


def test_adjacent_stretches_of_one_video_add_up(vinea, videos):
    (videos / "sheet.csv").write_text(
        "block,video,length_m,block_length_m,start_s,end_s\nA,1.mp4,1,99,,0.8\nA,1.mp4,1,99,0.8,\n"
    )
    vinea("survey", "sheet.csv", "-o", "out")
    vinea("count", "1.mp4", "-o", "whole")
    counts = [int(row["count"]) for row in read_csv(videos / "out")[1]]
    assert min(counts) > 0
    assert sum(counts) == json.loads((videos / "whole/summary.json").read_text())["count"]
