"""What `dakit list` says about the registered components."""

import inspect
import typing
from typing import Any

from dakit.component import Configurable, Part, declared_settings, setting_docs
from dakit.errors import PluginError
from dakit.registry import Catalog, default_registry


def listing(kind: str, name: str | None = None) -> list[dict[str, Any]]:
    """Name, package, summary and settings of every component of a kind, or of one. A broken one has `error` too."""
    catalog = default_registry().catalog(kind)
    return [_describe(catalog, each) for each in ([name] if name else catalog.names())]


def _describe(catalog: Catalog, name: str) -> dict[str, Any]:
    try:
        component, origin = catalog.get(name), catalog.entry(name).origin
    except PluginError as error:
        return {"name": name, "package": "", "summary": "(unusable)", "settings": {}, "error": str(error)}
    summary = " ".join(inspect.cleandoc(component.__doc__ or "").partition("\n\n")[0].split())
    configurable = isinstance(component, type) and issubclass(component, Configurable)
    settings = _settings(component) if configurable else {}
    return {
        "name": name,
        "package": origin.package,
        "plugin": origin.plugin,
        "summary": summary,
        "settings": settings,
    }


def _settings(cls: type) -> dict[str, dict[str, Any]]:
    docs = setting_docs(cls)
    core = next(base for base in cls.__mro__ if base.__module__.startswith("dakit."))
    described = {}
    for key, setting in declared_settings(cls).items():
        slot = setting.default if isinstance(setting.default, Part) else None
        described[key] = {
            "default": slot.default if slot else setting.default,
            "type": f"one of the {slot.kind}" if slot else _type_name(setting.annotation),
            "doc": docs.get(key, ""),
            "own": getattr(core, key, ...)
            != setting.default,  # not simply the core's, which all of its kind share
        }
    return described


def _type_name(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _type_name(arguments[0])
    if origin is typing.Literal:
        return " | ".join(map(str, arguments))
    if origin in (tuple, list):
        return f"list of {_type_name(arguments[0])}"
    if arguments:
        return " | ".join(map(_type_name, arguments))
    return "none" if annotation is type(None) else getattr(annotation, "__name__", str(annotation))
