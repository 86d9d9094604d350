"""A command's options as keywords. Their names, defaults and help are read from the library."""

import functools
import inspect
import json
import keyword
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from vinea import _core

PathLike: TypeAlias = str | os.PathLike[str]
Option: TypeAlias = dict[str, Any]
F = TypeVar("F", bound=Callable[..., object])

# Text takes a path too, since a model is either a name or a file.
_TYPES = {"flag": "bool", "integer": "int", "number": "float"}


@functools.cache
def get_options(command: str) -> dict[str, Option]:
    """Returns the options of `command`, keyed by Python keyword."""
    options = [item for item in json.loads(_core.describe(command)) if not item["positional"]]
    names = [option["name"].replace("-", "_") for option in options]
    keywords = [name + "_" * keyword.iskeyword(name) for name in names]
    return dict(zip(keywords, options, strict=True))


def _encode_arguments(value: object) -> list[bytes]:
    if isinstance(value, str | bytes | os.PathLike):
        return [os.fsencode(value)]
    if isinstance(value, Iterable):
        return [argument for item in value for argument in _encode_arguments(item)]
    return [str(value).encode()]


def build_command_line(
    command: str, arguments: Iterable[object], keywords: Mapping[str, object]
) -> list[bytes]:
    """Returns the equivalent argv, which the library validates. A value of None is omitted."""
    argv = []
    for name, value in keywords.items():
        option = get_options(command).get(name)
        if option is None:
            valid_names = ", ".join(get_options(command))
            raise TypeError(f"`{command}` has no option `{name}`. It has: {valid_names}")
        values = [] if value is None else _encode_arguments(value)
        if len(values) > 1 and not option["list"]:
            raise TypeError(f"`{name}` takes one value, not {len(values)}")
        flag = f"--{option['name']}".encode()
        for argument in values:
            argv += [flag + b"=" + argument] if option["type"] == "flag" else [flag, argument]
    inputs = _encode_arguments(arguments)
    return [*argv, b"--", *inputs] if inputs else argv


def _make_parameter(name: str, option: Option) -> inspect.Parameter:
    annotation = _TYPES.get(option["type"], "PathLike")
    if option["choices"]:
        annotation = f"Literal{option['choices']}"
    if option["list"]:
        annotation += f" | Sequence[{annotation}]"
    default = None if option["default"] in ("", []) else option["default"]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation + " | None"
    )


def with_command_options(*commands: str, exclude: Iterable[str] = ()) -> Callable[[F], F]:
    """Expands a function's **options in its signature and its docstring."""

    def expand_signature(function: F) -> F:
        signature = inspect.signature(function)
        *declared_parameters, _ = signature.parameters.values()
        options = {
            name: item for command in commands for name, item in get_options(command).items()
        }
        for name in (*exclude, *signature.parameters):
            options.pop(name, None)
        parameters = [
            *declared_parameters,
            *(_make_parameter(name, option) for name, option in options.items()),
        ]
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        lines = [
            textwrap.fill(f"{name}: {option['help']}.", 92, subsequent_indent="    ")
            for name, option in options.items()
        ]
        listing = textwrap.indent("\n".join(lines), "    ")
        function.__doc__ = f"{inspect.getdoc(function)}\n\nKeyword Args:\n{listing}\n"
        return function

    return expand_signature
