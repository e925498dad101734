"""The default method `auto`, and what goes with a target of unknown class mix: validators, reweighters, suites."""

import dakit


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    registry.methods.add("auto", f"{__name__}.method:Auto")
