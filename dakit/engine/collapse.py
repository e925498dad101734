"""Noticing a model that has learnt nothing."""

import numpy as np
import torch
from torch import nn

from dakit.engine.domain import Domain, SourceDomain
from dakit.engine.normalisation import evaluating

SAMPLES_OF_EACH_CLASS = 16


def gives_one_class(learner: nn.Module, source: SourceDomain, target: Domain | None = None) -> bool:
    """Whether some samples of each source class, and of the target if given, all get the same class."""
    shuffled = np.random.default_rng(0).permutation
    order = shuffled(len(source))
    groups: list[tuple[Domain, np.ndarray]] = [
        (source, order[source.labels[order] == label]) for label in np.unique(source.labels)
    ]
    if target is not None:
        groups += [(target, rows) for rows in np.array_split(shuffled(len(target)), len(groups)) if len(rows)]
    predicted = set()
    with torch.no_grad(), evaluating(learner):
        for side, rows in groups:
            predicted.update(learner(side.inputs(rows[:SAMPLES_OF_EACH_CLASS])).logits.argmax(1).tolist())
            if len(predicted) > 1:
                return False
    return True
