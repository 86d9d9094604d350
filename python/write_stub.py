"""Writes the type stub of vinea.commands, whose keywords come from the library that was built."""

import inspect
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

from vinea import commands

HEAD = """\
from collections.abc import Sequence
from typing import Any, Literal

from distributed import Client  # type: ignore[import-not-found, unused-ignore]

from vinea._options import PathLike
from vinea.frames import DetectorFunction
from vinea.results import Adapted, Count, Detections, Result, Survey, Trained
"""


class Code(str):
    """Is written into a signature without quotes."""

    def __repr__(self) -> str:
        return str(self)


def format_stub(function: Callable[..., object]) -> str:
    signature = inspect.signature(function)
    parameters = [
        # The number of threads is that of the machine which builds.
        item.replace(
            annotation=Code(item.annotation),
            default=Code("...") if item.name == "threads" else item.default,
        )
        for item in signature.parameters.values()
    ]
    signature = inspect.Signature(parameters, return_annotation=Code(signature.return_annotation))
    docstring = textwrap.indent(f'"""{inspect.getdoc(function)}\n"""', "    ")
    return f"\ndef {function.__name__}{signature}:\n{docstring}\n"


if __name__ == "__main__":
    functions = [each for each in vars(commands).values() if inspect.isfunction(each)]
    own = [each for each in functions if each.__module__ == commands.__name__]
    Path(sys.argv[1]).write_text(HEAD + "".join(map(format_stub, own)))
