"""Unsupervised domain adaptation: train on one machine's labelled data, diagnose another's."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that commands which run no model never import torch.
_HOMES = {
    "adapter": ["Adapter", "load"],
    "component": ["Configurable", "part"],
    "data": ["Bearing", "Recording", "Table"],
    "diagnosis": ["Diagnosis"],
    "engine.batch": ["Batch", "SourceBatch"],
    "engine.callbacks": ["Callback", "ProgressBar", "Step", "TensorBoard"],
    "engine.checkpoints": ["Checkpoints"],
    "engine.domain": ["Domain", "SourceDomain"],
    "engine.samples": ["Signature"],
    "engine.learner": ["Learner", "Output", "Shape"],
    "engine.loss_method": ["LossMethod"],
    "engine.method": ["Losses", "Method", "Phase", "Stage"],
    "engine.task": ["Task"],
    "errors": [
        "DakitError",
        "DakitWarning",
        "DataError",
        "FitError",
        "PluginError",
        "RunError",
        "SettingsError",
    ],
    "fitting": ["fit", "make_task"],
    "model": ["Model"],
    "parts": [
        "AlignmentLoss",
        "Backbone",
        "ConditionalLoss",
        "Conditions",
        "FrontEnd",
        "Loss",
        "Observation",
        "PredictionLoss",
        "Reweighter",
        "Scheduler",
        "Side",
        "Validator",
    ],
    "scoring": ["scorer"],
    "registry": ["Registry", "create", "default_registry", "hookimpl"],
}
_SUBPACKAGES = ["data", "evaluation", "likeness", "nn", "ops", "testing"]

if TYPE_CHECKING:
    from dakit import data, evaluation, likeness, nn, ops, testing
    from dakit.adapter import Adapter, load
    from dakit.component import Configurable, part
    from dakit.data import Bearing, Recording, Table
    from dakit.diagnosis import Diagnosis
    from dakit.engine.batch import Batch, SourceBatch
    from dakit.engine.callbacks import Callback, ProgressBar, Step, TensorBoard
    from dakit.engine.checkpoints import Checkpoints
    from dakit.engine.domain import Domain, SourceDomain
    from dakit.engine.learner import Learner, Output, Shape
    from dakit.engine.loss_method import LossMethod
    from dakit.engine.method import Losses, Method, Phase, Stage
    from dakit.engine.samples import Signature
    from dakit.engine.task import Task
    from dakit.errors import (
        DakitError,
        DakitWarning,
        DataError,
        FitError,
        PluginError,
        RunError,
        SettingsError,
    )
    from dakit.fitting import fit, make_task
    from dakit.model import Model
    from dakit.parts import (
        AlignmentLoss,
        Backbone,
        ConditionalLoss,
        Conditions,
        FrontEnd,
        Loss,
        Observation,
        PredictionLoss,
        Reweighter,
        Scheduler,
        Side,
        Validator,
    )
    from dakit.registry import Registry, create, default_registry, hookimpl
    from dakit.scoring import scorer
else:
    __all__ = [name for names in _HOMES.values() for name in names]

    def __getattr__(name: str) -> Any:
        if name in _SUBPACKAGES:
            return importlib.import_module(f"dakit.{name}")
        for home, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(importlib.import_module(f"dakit.{home}"), name)
                return value
        raise AttributeError(f"module 'dakit' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, *_SUBPACKAGES]
