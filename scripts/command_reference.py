"""Generates the option tables of docs/commands.md from the program's `--help`."""

import argparse
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/commands.md"
MARKER = "<!-- scripts/command_reference.py generates the rest of this page. -->\n"
# As set in src/vinea/cli/parser.cc.
DESCRIPTION_COLUMN = 34
TABLE_HEADER = "| Option | Default | Description |\n|---|---|---|\n"


def read_help(program: Path, command: str = "") -> str:
    return subprocess.check_output([program, *command.split(), "--help"], text=True)


def format_row(signature: str, description: str) -> str:
    """`signature` is as CLI11 prints it, such as `-o, --output PATH` or `--seed N [0]`."""
    match = re.search(r" \[(.*)\]", signature)
    # The default of --threads depends on the machine.
    default = f"`{match[1]}`" if match and not signature.startswith("--threads") else ""
    if "REQUIRED" in signature:
        default = "Required"
    name = re.sub(r" \[.*\]|\{false\}| REQUIRED", "", signature)
    cells = (f"`{name}`", default, description)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def parse_rows(help_text: str) -> list[str]:
    """A table row for each positional argument and option, except --help."""
    entries: list[tuple[str, list[str]]] = []
    for line in help_text.splitlines():
        if not line.startswith("  ") or not line.strip():
            continue
        signature, description = line[:DESCRIPTION_COLUMN], line[DESCRIPTION_COLUMN:]
        # A signature that fills its column has a line to itself, which ends in padding.
        if signature.strip() and (line.endswith(" ") or not signature.endswith(" ")):
            signature, description = line, ""
        if signature.strip():
            entries.append((" ".join(signature.split()), []))
        entries[-1][1].extend(description.split())
    return [
        format_row(name, " ".join(arguments)) for name, arguments in entries if "--help" not in name
    ]


def generate_reference(program: Path) -> str:
    summaries = dict(re.findall(r"^  (\S.*?)  +(.*)", read_help(program), re.MULTILINE))
    help_texts = {command: read_help(program, command) for command in summaries}
    rows = {command: parse_rows(text) for command, text in help_texts.items()}
    common_rows = [row for row in rows["count"] if all(row in item for item in rows.values())]
    sections = [f"\nEvery command takes these:\n\n{TABLE_HEADER}{''.join(common_rows)}"]
    for command, text in help_texts.items():
        (usage,) = re.findall(r"^vinea .*\[OPTIONS\].*", text, re.MULTILINE)
        (example,) = re.findall(r"^Example: (.*)", text, re.MULTILINE)
        table = "".join(row for row in rows[command] if row not in common_rows)
        sections.append(
            f"### `{command}`\n\n{summaries[command]}.\n\n"
            f"Usage: `{usage.strip()}`, such as `{example}`.\n\n{TABLE_HEADER}{table}"
        )
    return "\n".join(sections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/release/bin/vinea")
    parser.add_argument("--output", type=Path, default=PAGE, help="by default the page itself")
    arguments = parser.parse_args()
    introduction, _ = PAGE.read_text().split(MARKER)
    reference = generate_reference(arguments.program.resolve())
    arguments.output.write_text(introduction + MARKER + reference)


if __name__ == "__main__":
    main()
