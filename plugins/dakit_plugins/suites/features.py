"""Long et al., "Transfer Feature Learning with Joint Distribution Adaptation", ICCV 2013."""

from typing import ClassVar

from dakit.evaluation import Suite, Transfer, every_pair

_TCA_AND_JDA = {
    "usps-to-mnist": (51.05, 59.65),
    "mnist-to-usps": (56.28, 67.28),
    "coil1-to-coil2": (88.47, 89.31),
    "coil2-to-coil1": (85.83, 88.47),
    "caltech-to-amazon": (38.20, 44.78),
    "caltech-to-webcam": (38.64, 41.69),
    "caltech-to-dslr": (41.40, 45.22),
    "amazon-to-caltech": (37.76, 39.36),
    "amazon-to-webcam": (37.63, 37.97),
    "amazon-to-dslr": (33.12, 39.49),
    "webcam-to-caltech": (29.30, 31.17),
    "webcam-to-amazon": (30.06, 32.78),
    "webcam-to-dslr": (87.26, 89.17),
    "dslr-to-caltech": (31.70, 31.52),
    "dslr-to-amazon": (32.15, 33.09),
    "dslr-to-webcam": (86.10, 89.49),
}


class Features(Suite):
    """The JDA paper's sixteen tasks on ready-made features: digits, COIL and Office-Caltech10."""

    methods = ("tca", "jda")
    protocols = ("paper",)
    published: ClassVar = {
        method: {task: figures[column] for task, figures in _TCA_AND_JDA.items()}
        for column, method in enumerate(methods)
    }
    caveat = "As published, the scored rows are those that were adapted to."

    def tasks(self) -> dict[str, Transfer]:
        def tables(*names: str) -> dict[str, str]:
            return {name: f"features:domain={name}" for name in names}

        # The paper solves Office-Caltech in another form than the rest.
        return {
            **every_pair(tables("usps", "mnist")),
            **every_pair(tables("coil1", "coil2")),
            **every_pair(tables("caltech", "amazon", "webcam", "dslr"), solve="linear-kernel", ridge=1.0),
        }
