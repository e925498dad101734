"""The standard methods of the field. Each file holds one paper: its loss, then its method."""

import dakit

_COMPONENTS = {
    "methods": {
        "dan": "dan:DAN",
        "jan": "jan:JAN",
        "dsan": "dsan:DSAN",
        "deep-coral": "deep_coral:DeepCORAL",
        "deep-jdot": "deep_jdot:DeepJDOT",
        "cdan": "cdan:CDAN",
        "cdan-e": "cdan:CDANE",
        "adda": "adda:ADDA",
        "daan": "daan:DAAN",
        "mdd": "mdd:MDD",
        "mcc": "mcc:MCC",
        "bnm": "bnm:BNM",
        "shot": "shot:SHOT",
        "tent": "tent:Tent",
        "pada": "pada:PADA",
        "osbp": "osbp:OSBP",
        "mfsan": "mfsan:MFSAN",
        "coral": "coral:CORAL",
        "subspace-alignment": "subspace:SubspaceAlignment",
        "kmm": "kmm:KMM",
        "ot-mapping": "ot_mapping:OTMapping",
    },
    "losses": {
        "joint-mmd": "jan:JointMMD",
        "local-mmd": "dsan:LocalMMD",
        "coral": "deep_coral:CovarianceGap",
        "joint-transport": "deep_jdot:JointTransport",
        "conditional-adversarial": "cdan:ConditionalAdversarial",
        "dynamic-adversarial": "daan:DynamicAdversarial",
        "margin-disparity": "mdd:MarginDisparity",
        "class-confusion": "mcc:ClassConfusion",
        "nuclear-norm": "bnm:NuclearNorm",
        "information": "shot:Information",
        "entropy": "tent:MeanEntropy",
        "unknown-boundary": "osbp:UnknownBoundary",
    },
    "reweighters": {"certainty": "cdan:Certainty"},
    "suites": {
        "uestc-partial": "suites:UestcPartial",
        "uestc-open-set": "suites:UestcOpenSet",
        "uestc-multi-source": "suites:UestcMultiSource",
    },
}


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    for kind, components in _COMPONENTS.items():
        for name, path in components.items():
            registry.catalog(kind).add(name, f"{__name__}.{path}")
