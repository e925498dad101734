import platform
from typing import Any

from dakit.cli import options
from dakit.cli.output import show, show_json


def doctor(as_json: options.Json = False, plugin: options.Plugins = None) -> None:
    """Show the versions, kernels and plugins in use, and why any is missing."""
    import torch

    import dakit

    registry = dakit.default_registry()
    state = {
        "dakit": dakit.__version__,
        "python": platform.python_version(),
        "torch": torch.__version__,
        "platform": platform.platform(),
        "threads": torch.get_num_threads(),
        "data_folder": str(dakit.data.data_folder()),
        "ops": dakit.ops.describe(),
        "plugins": {
            "loaded": [f"{origin.package}:{origin.plugin}" for origin in registry.plugins],
            "switched_off": [f"{origin.package}:{origin.plugin}" for origin in registry.disabled],
            "broken": registry.broken,
        },
    }
    if as_json:
        show_json(state)
    else:
        _show_tree(state, "")


def _show_tree(state: dict[str, Any], indent: str) -> None:
    for key, value in state.items():
        title = f"{indent}{key.replace('_', ' ')}:"
        if value in (None, [], {}):
            continue
        if isinstance(value, dict):
            show(title)
            _show_tree(value, indent + "  ")
        else:
            show(f"{title} {', '.join(map(str, value)) if isinstance(value, list) else value}")
