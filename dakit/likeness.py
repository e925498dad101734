"""Telling which samples look alike, without labels and whatever their gain."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dakit.engine.samples import Samples, Signature, samples_of
from dakit.engine.task import Data
from dakit.parts import Conditions

Look = Callable[[Tensor, Conditions], Tensor]

_MOST_SAMPLES = 512
_MOST_VALUES = 2**21
_USEFUL = 13 / 16  # of the Nyquist frequency. Above it, the anti-alias filter shapes the spectrum.
_SAME_RECORDING = 0.5  # windows of one recording count as this much nearer, so only a real change parts them


class Looks(NamedTuple):
    """What some function made of a few samples."""

    values: np.ndarray
    """(n, width)"""
    item: np.ndarray
    """(n,), the recording or row of each."""


def survey(
    data: Data | Samples | None, form: Signature, look: Look, labels: np.ndarray | None = None, seed: int = 0
) -> Looks:
    """Apply `look` to a few hundred samples, spread evenly over the recordings and over any `labels` of theirs."""
    assert data is not None
    most = int(np.clip(_MOST_VALUES // math.prod(form.shape), 32, _MOST_SAMPLES))
    if labels is not None:
        most = max(most, 4 * len(np.unique(labels)))
    samples = data if isinstance(data, Samples) else samples_of(data, form, most, (seed, 2))
    shuffled = np.random.default_rng(seed).permutation(len(samples))
    order = shuffled[np.argsort(_turns(samples.item[shuffled]), kind="stable")]
    if labels is not None:
        order = order[np.argsort(_turns(labels[samples.item[order]]), kind="stable")]
    index = np.sort(order[:most])
    chunks = np.array_split(index, math.ceil(len(index) / form.chunk))
    with torch.no_grad():
        values = torch.cat([look(*samples.take(chunk)) for chunk in chunks])
    return Looks(values.numpy(), samples.item[index])


def band_levels(power: Tensor, bands: int) -> Tensor:
    """The shape of power spectra (n, channels, lines), as log levels in equal bands, less their mean.

    The distance between two results is the root-mean-square difference of their levels, in nats.
    """
    lines = power.shape[-1] // bands
    levels = power[..., : lines * int(bands * _USEFUL)].unflatten(-1, (-1, lines)).mean(-1)
    levels = (levels + 1e-7 * levels.mean(-1, keepdim=True) + 1e-30).log()
    levels = (levels - levels.mean(-1, keepdim=True)).flatten(1)
    return levels / math.sqrt(levels.shape[1])


def spectral_shape(windows: Tensor, bands: int = 32) -> Tensor:
    """`band_levels` of windows (n, channels, length), which must hold at least twice `bands` samples."""
    centred = windows - windows.mean(-1, keepdim=True)
    centred = centred / centred.abs().amax(-1, keepdim=True).clamp(min=1e-30)
    parts = torch.view_as_real(torch.fft.rfft(centred * torch.hann_window(windows.shape[-1]).sqrt()))
    return band_levels(parts[..., 0].square() + parts[..., 1].square(), bands)


def chance_distance(length: int, bands: int) -> float:
    """How far the `band_levels` of a window of steady noise lie from their mean, by chance alone."""
    return math.sqrt(1.3 * 2 * bands / length)


def find_groups(looks: Looks, distance: float) -> np.ndarray:
    """A group number for each sample. Groups are further apart than `distance`, on average."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist

    if len(looks.item) < 2:
        return np.zeros(len(looks.item), np.int64)
    distances = pdist(looks.values) * np.where(pdist(looks.item[:, None]) == 0, _SAME_RECORDING, 1)
    return fcluster(linkage(distances, "average"), distance, "distance").astype(np.int64) - 1


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(groups, ...): the mean of `values` in each group that occurs, in the order of their numbers."""
    return np.stack([values[groups == group].mean(0) for group in np.unique(groups)])


def _turns(keys: np.ndarray) -> np.ndarray:
    """For each key, how many equal ones come before it."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), np.int64)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns
