"""The core methods."""

import dakit


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    registry.methods.add("source-only", f"{__name__}.source_only:SourceOnly")
    registry.methods.add("dann", f"{__name__}.dann:DANN")
    registry.methods.add("mcd", f"{__name__}.mcd:MCD")
    registry.methods.add("a2cnn", f"{__name__}.a2cnn:A2CNN")
    registry.methods.add("drda", f"{__name__}.drda:DRDA")
