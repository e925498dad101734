"""Run under torchrun by test_distributed.py: saves a short fit of each method under the given folder."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

import dakit

# Plain gradient steps: Adam would blow rounding in a near-zero gradient up into a whole step.
COMMON = {"steps": 3, "batch_size": 9, "optimizer": "sgd", "lr": 0.01}
CASES = ["dann", "mcd", "a2cnn", "drda", "dan", "daan", "shot", "joint", "own"]


def own_backbone():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv1d(1, 4, 16, 8), nn.BatchNorm1d(4), nn.Tanh(), nn.Flatten())


def fit(case):
    source, target = np.random.default_rng(0).normal(size=(2, 24, 1, 1024))
    method, settings = {
        "joint": ("dann", {"batch_norm": "joint"}),
        "own": ("dann", {"backbone": own_backbone()}),
    }.get(case, (case, {}))
    return dakit.fit(method, source, 2 * target, labels=np.arange(24) % 3, **COMMON, **settings)


if __name__ == "__main__":
    for name in CASES:
        fit(name).save(Path(sys.argv[1], name))
