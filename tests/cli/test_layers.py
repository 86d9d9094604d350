"""Each directory of src/vinea includes only those before it in the top CMakeLists.txt."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_no_layer_includes_a_later_one():
    layers = re.search(r"foreach\(layer ([^)]*)\)", (ROOT / "CMakeLists.txt").read_text())[
        1
    ].split()
    violations = []
    for index, layer in enumerate(layers):
        for path in (ROOT / "src/vinea" / layer).rglob("*"):
            if path.suffix in (".cc", ".h") and not path.stem.endswith("_test"):
                included = re.findall(r'#include "vinea/(\w+)/', path.read_text())
                violations += [
                    (path.name, name) for name in included if name in layers[index + 1 :]
                ]
    assert len(layers) > 10
    assert violations == []
