"""The papers' benchmarks and studies."""

import dakit

_SUITES = {
    "cwru-location": "bearings:CwruLocation",
    "cwru-load": "bearings:CwruLoad",
    "cwru-unseen-bearing": "bearings:CwruUnseenBearing",
    "uestc-speed": "bearings:UestcSpeed",
    "features": "features:Features",
}


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    for name, suite in _SUITES.items():
        registry.suites.add(name, f"{__name__}.{suite}")
