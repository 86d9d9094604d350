"""Runs the current and the released manual's examples on the rendered row, and checks the pages."""

import functools
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from vinea._options import get_options

import vinea

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*.md")])
# Released examples come first, since their order gives each one the files that it reads.
EXAMPLE_PAGES = [ROOT / "tests/fixtures/manual-0.1.0.md", *PAGES]
# Examples that name these measure a figure on real data, or take a file that a person makes.
NOT_RUN = re.compile(r"wgisd|pizzutello|wine|tomato|\$|corrections|\.zip|sparse|cuda|--data\b")
# Other tests run these slow commands.
LONG = re.compile(r"\bdemo\b|\bserve\b|accurate|--recipe|--arch")
BRIEF = {"adapt": {"teacher": "fast", "pictures": 2, "steps": 1}, "train": {"steps": 1}}
SHEET = """block,row,video,length_m,hand_count,bunch_g,block_length_m
North,1,videos/1.mp4,2,14,180,500
North,2,videos/2.mp4,2,17,200,500
"""
BUILD = ROOT / "build/release"
PUBLIC_API_FLAGS = ["-std=c++17", f"-L{BUILD}/bin", "-lvinea", f"-Wl,-rpath,{BUILD}/bin"]
# The renderer is not exported from libvinea.so, so its example links the static libraries.
RENDERER_FLAGS = [
    "-std=c++23",
    f"-I{ROOT}/.env/include",
    f"-I{ROOT}/.env/include/opencv4",
    *(f"{BUILD}/src/vinea/{layer}/libvinea_{layer}.a" for layer in ("synth", "core")),
    f"-L{ROOT}/.env/lib",
    f"-Wl,-rpath,{ROOT}/.env/lib",
    *(f"-l{name}" for name in ("opencv_imgproc", "opencv_core", "fmt", "tbb", "crypto")),
]


def extract_code_blocks(page, language):
    matches = re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    return [textwrap.dedent(block.rstrip(" ")) for block in matches]


def collect_examples(language):
    """Each distinct code block once, as a pytest parameter."""
    identifiers = {}
    for page in reversed(EXAMPLE_PAGES):
        for index, code in enumerate(extract_code_blocks(page, language)):
            identifiers.setdefault(code, f"{page.name}-{index}")
    return [pytest.param(code, id=identifier) for code, identifier in identifiers.items()]


def extract_commands(page):
    """What follows `./vinea` in each line that calls the program."""
    text = "".join(extract_code_blocks(page, "sh")).replace("\\\n", " ")
    lines = [shlex.split(line, comments=True) for line in re.findall(r"\./vinea (.*)", text)]
    return [argv for argv in lines if argv[0] not in ("test", "python")]


def get_runnable_commands(page):
    skipped = (NOT_RUN, LONG)
    return [w for w in extract_commands(page) if not any(s.search(" ".join(w)) for s in skipped)]


@pytest.fixture
def inputs(row, stretches):
    """The input files that the examples assume."""
    for name in ("row.mp4", "next-row.mp4", "another-row.mp4"):
        shutil.copy(row / "row.mp4", name)
    shutil.copytree(row / "images", "photos")
    Path("videos").mkdir()
    for name in ("1.mp4", "2.mp4"):
        shutil.copy(stretches / name, "videos")
    ground_truth = (row / "gt.txt").read_text().splitlines(keepends=True)
    Path("gt.txt").write_text("".join(ground_truth))
    Path("drawn.txt").write_text(
        "".join(t for t in ground_truth if t.startswith(("1,", "11,", "21,")))
    )
    Path("sheet.csv").write_text(SHEET)
    for name in ("boxes", "my-labels"):
        vinea.run("convert", row / "annotations.json", to="yolo", output=name, quiet=True)


@pytest.mark.parametrize(
    "page", list(filter(extract_commands, EXAMPLE_PAGES)), ids=lambda page: page.name
)
def test_every_command_line_has_real_options(page):
    for argv in extract_commands(page):
        command = " ".join(argv[: 2 if argv[0] in ("label", "eval") else 1])
        options = {f"--{item['name']}": item for item in get_options(command).values()}
        for argument, value in zip(argv, [*argv[1:], ""], strict=True):
            if argument.startswith("--"):
                option = options[
                    argument if argument in options else argument.replace("--no-", "--")
                ]
                assert "$" in value or value in (option["choices"] or [value]), argv


@pytest.mark.usefixtures("inputs")
def test_the_command_lines_run(program):
    """In one directory, as a reader who goes through the manual would."""
    lines = list(
        dict.fromkeys(tuple(argv) for page in EXAMPLE_PAGES for argv in get_runnable_commands(page))
    )
    assert len(lines) > 20
    vinea.run("export", output="best.onnx", quiet=True)
    for argv in lines:
        brief = [f"--{name}={value}" for name, value in BRIEF.get(argv[0], {}).items()]
        if argv[0] == "train" and "--model" not in argv:
            # This avoids the download of a backbone.
            brief.append("--model=fast")
        if argv[:2] == ("survey", "--template"):
            Path("videos/survey.csv").unlink(missing_ok=True)
        result = subprocess.run([program, *argv, *brief], capture_output=True, text=True)
        assert result.returncode == 0, (argv, result.stderr)
        if argv[:2] == ("survey", "--template"):
            Path("videos/survey.csv").write_text(SHEET.replace("videos/", ""))


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize("code", collect_examples("python"))
def test_the_python_runs(code, monkeypatch, capsys):
    monkeypatch.setattr(vinea, "adapt", functools.partial(vinea.adapt, **BRIEF["adapt"]))
    if "fast.onnx" in code:
        vinea.run("export", output="fast.onnx")
    if "LocalCluster" in code:
        # Its workers import the script again.
        Path("example.py").write_text(code)
        assert "North: " in subprocess.check_output([sys.executable, "example.py"], text=True)
    else:
        exec(code, {})
        assert re.search(r"\d", capsys.readouterr().out)


@pytest.mark.parametrize("code", collect_examples("cpp"))
def test_the_cpp_runs(code, row):
    include, body = code.split("\n", 1)
    Path("example.cc").write_text(f"{include}\nint main() {{{body}}}")
    uses_public_api = "vinea/api/" in include
    flags = PUBLIC_API_FLAGS if uses_public_api else RENDERER_FLAGS
    subprocess.run(["g++", f"-I{ROOT / 'src'}", "example.cc", *flags], check=True)
    shutil.copy(row / "row.mp4", ".")
    assert subprocess.check_output(["./a.out"], stderr=subprocess.STDOUT) == b""
    if uses_public_api:
        assert Path("row/tracks.txt").stat().st_size > 0


def test_the_command_reference_is_current(program):
    script = ROOT / "scripts/command_reference.py"
    arguments = ["--program", program, "--output", "commands.md"]
    subprocess.run([sys.executable, script, *arguments], check=True)
    expected = Path("commands.md").read_text()
    assert (ROOT / "docs/commands.md").read_text() == expected, f"Run {script}"


def extract_anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def extract_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


def test_every_link_resolves_and_the_readme_to_every_page():
    broken = [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in extract_links(page)
        if not target.exists() or (anchor and anchor not in extract_anchors(target))
    ]
    assert broken == []
    listed = {target for target, _ in extract_links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - listed == set()
