"""The default method `auto`, and what goes with a target of unknown class mix: validators, reweighters, suites."""

import dakit

_COMPONENTS = {
    "methods": {"auto": "method:Auto", "loudness": "loudness:Loudness"},
    "reweighters": {"class-mix": "reweighters:ClassMix", "even-clusters": "reweighters:EvenClusters"},
    "validators": {
        "source-risk": "validators:SourceRisk",
        "information-maximisation": "validators:InformationMaximisation",
        "neighbourhood-density": "validators:NeighbourhoodDensity",
        "deep-embedded": "validators:DeepEmbedded",
        "physics-agreement": "validators:PhysicsAgreement",
    },
    "suites": {"field-mix": "suites:FieldMix", "cross-machine": "suites:CrossMachine"},
}


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    for kind, components in _COMPONENTS.items():
        for name, component in components.items():
            registry.catalog(kind).add(name, f"{__name__}.{component}")
