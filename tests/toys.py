"""Small, easy data for tests that are not about accuracy."""

import numpy as np
import torch

import dakit


def blobs(seed=0, rows=90, shift=1.0, classes=3, width=6):
    """(source rows, their labels, target rows, their labels): clusters, moved by `shift` in the target."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    centres = 4 * np.eye(classes, width)
    source, target = (centres[labels] + rng.normal(size=(rows, width)) * 0.5 for _ in range(2))
    return source.astype(np.float32), labels, (target + shift).astype(np.float32), labels


def tones(rate=4000, seconds=1.0, seed=0, labels=("low", "high"), **fields):
    """A noisy tone for each label: 200 Hz, 600 Hz and so on."""
    rng = np.random.default_rng(seed)
    time = np.arange(int(rate * seconds)) / rate
    return [
        dakit.Recording(
            np.sin(2 * np.pi * (200 + 400 * number) * time) + 0.2 * rng.normal(size=len(time)),
            sample_rate=rate,
            label=label,
            path=f"{seed}-{number}.npy",
            **fields,
        )
        for number, label in enumerate(labels)
    ]


def fit_blobs(method="dann", **settings):
    source, labels, target, _ = blobs()
    return dakit.fit(method, source, target, labels=labels, **{"steps": 12, "batch_size": 16, **settings})


def same_weights(first, second):
    one, other = first.learner.state_dict(), second.learner.state_dict()
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)
