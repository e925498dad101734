"""The systems that the DRDA and A2CNN papers compare themselves with."""

import dakit

_METHODS = {
    "tca": "components:TCA",
    "jda": "components:JDA",
    "svm": "svm:SVM",
    "mlp": "networks:MLP",
    "dnn": "networks:DNN",
    "adabn": "networks:AdaBN",
    "fanda": "fanda:FANDA",
}


@dakit.hookimpl
def dakit_register(registry: dakit.Registry) -> None:
    for name, method in _METHODS.items():
        registry.methods.add(name, f"{__name__}.{method}")
