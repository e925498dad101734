"""Built-in plugins can do only what a stranger's can."""

import ast
import importlib
from pathlib import Path

import pytest

import dakit

PLUGINS = Path(__file__).parents[2] / "plugins"
PUBLIC_MODULES = ["dakit", *(f"dakit.{name}" for name in dir(dakit) if name not in dakit.__all__)]


def names_used(source):
    """The dotted names of dakit that the source imports, or reaches as attributes."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            yield ast.unparse(node)


def is_public(name):
    if name in PUBLIC_MODULES or name.startswith("dakit.errors"):
        return "._" not in name
    home = max((module for module in PUBLIC_MODULES if name.startswith(f"{module}.")), key=len)
    first = name.removeprefix(f"{home}.").partition(".")[0].partition("(")[0]
    hidden = "._" in name.partition("(")[0].removesuffix("._fields")  # that one is a named tuple's own
    return not hidden and first in getattr(importlib.import_module(home), "__all__", [first])


def private_names(source):
    return {name for name in names_used(source) if name.startswith("dakit.") and not is_public(name)}


def test_no_plugin_uses_a_private_name_of_dakit():
    files = [
        file
        for folder in ("dakit_plugins", "example/dakit_example")
        for file in (PLUGINS / folder).rglob("*.py")
    ]
    assert len(files) > 50
    found = {str(file.relative_to(PLUGINS)): private_names(file.read_text("utf-8")) for file in files}
    assert {file: names for file, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source", ["from dakit.engine.trainer import Trainer", "dakit.ops.fallback.mmd", "dakit.Method._kind_for"]
)
def test_a_private_name_would_be_found(source):
    assert private_names(source)
    assert not private_names("from dakit import Method; dakit.ops.mmd(x, y).sum()")
