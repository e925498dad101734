"""The papers' studies. Each sets variants of a method side by side, on tasks that still tell them apart."""

from typing import TYPE_CHECKING, ClassVar

from dakit_plugins.suites.bearings import CwruLoad, CwruLocation, CwruUnseenBearing

if TYPE_CHECKING:
    from dakit import Model
    from dakit.evaluation import Case, Scores

_EVEN = "balance=constant,balance.value=0.5"


class DrdaAblation(CwruUnseenBearing):
    """DRDA with and without its entropy weights and its balance factor, on unseen bearings."""

    methods = ("drda", "drda:reweighter=uniform", f"drda:{_EVEN}", f"drda:reweighter=uniform,{_EVEN}")


class DannEntropy(CwruUnseenBearing):
    """DANN with and without DRDA's entropy weights, on unseen bearings."""

    methods = ("dann", "dann:reweighter=entropy")


class A2cnnLayers(CwruLoad):
    """A2CNN with 0 (A2CNN_S) to 7 untied layers, across loads, with each class's precision and recall."""

    methods = tuple(f"a2cnn:untied={layers}" for layers in range(8))
    published: ClassVar = {
        methods[0]: CwruLoad.published[methods[0]],
        methods[7]: CwruLoad.published["a2cnn"],
    }

    def measures(self, model: "Model", case: "Case", scores: "Scores") -> dict[str, float]:
        return {
            f"{measure}.{label}": value
            for measure, values in (("precision", scores.precision), ("recall", scores.recall))
            for label, value in zip(scores.classes, values, strict=True)
        }


class BatchNorm(CwruLocation):
    """Joint against per-domain batch norm, from drive end to fan end and back."""

    methods = tuple(
        f"{method}:batch_norm={policy}"
        for method in ("source-only", "dann", "drda")
        for policy in ("joint", "per-domain")
    )
    published: ClassVar = {}
