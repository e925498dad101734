import importlib.util
import re
from pathlib import Path
from typing import Annotated

import typer

from dakit.cli.output import show
from dakit.errors import SettingsError

FILES = {
    "pyproject.toml.jinja": "pyproject.toml",
    "README.md.jinja": "README.md",
    "init.py.jinja": "{module}/__init__.py",
    "method.py.jinja": "{module}/method.py",
    "test_method.py.jinja": "tests/test_method.py",
}


def new_plugin(
    folder: Annotated[
        Path,
        typer.Argument(metavar="NAME", help="The method's name, such as mean-gap, and the new folder's."),
    ],
) -> None:
    """Write an installable package with a working method and its test."""
    import jinja2

    names = _names(folder.name)
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise SettingsError(f"{folder} already exists. Choose another name, or remove it.")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("dakit.cli", "plugin_template"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    for template, place in FILES.items():
        file = folder / place.format(**names)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(templates.get_template(template).render(names), encoding="utf-8")
    show(f"Wrote the package {names['package']}. Its method is in {folder / names['module'] / 'method.py'}.")
    show(f"Next, in {folder}:\n  pip install -e .\n  pytest\n  dakit list methods {names['method']}")


def _names(given: str) -> dict[str, str]:
    from dakit.registry import default_registry

    words = re.split(r"[-_]", re.sub(r"^dakit[-_]", "", given.lower()))
    if (
        not (len(given) <= 64 and re.fullmatch(r"[a-z][a-z0-9]*( [a-z0-9]+)*", " ".join(words)))
        or " " in given
    ):
        raise SettingsError(
            f"{given!r} cannot name a plugin. Use up to 64 ASCII letters, digits and single hyphens, "
            "starting with a letter, as in mean-gap."
        )
    method, module = "-".join(words), "_".join(["dakit", *words])
    if method in default_registry().methods or importlib.util.find_spec(module):
        raise SettingsError(
            f"The name {method!r} is taken by an installed method or package. Choose another."
        )
    cls = "".join(map(str.capitalize, words))
    return {
        "method": method,
        "module": module,
        "package": f"dakit-{method}",
        "cls": f"{cls}Method" if cls in ("None", "True", "False") else cls,
    }
