"""Verdicts: the unadapted network's, except where the evidence about the target rules its choice out."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from dakit import likeness
from dakit_plugins.auto.description import Description
from dakit_plugins.auto.evidence import Findings, SourceEvidence, signature, squared_distances

_BENEFIT_OF_DOUBT = 0.8  # nats by which looks must speak against a class before they count at all
_VOTE_FLOOR = 0.1  # bounds the network's vote at 2.4 nats, since it is as sure when it is wrong
_MATCHED = 4.0  # nats for a group's class, where groups and classes pair off
_MOST_GROUPS = 64
_GROUP_EDGE = 2.5  # radii, beyond which a window is judged on its own


class Judge(nn.Module):
    """Pools evidence over groups of like windows in the target, and remembers those groups.

    Nothing is aligned, so no class mix is assumed. A window unlike every group is judged on its own evidence.
    """

    centres: Tensor
    """(groups, width): packed mean descriptions."""
    radii: Tensor
    """(groups,)"""
    pooled: Tensor
    """(groups, classes + 2): each group's evidence, its closeness to the source, and whether it is a stranger."""
    credit: Tensor
    """How often the network agrees with clear fault lines in the target; 1 where there are none."""

    def __init__(self, source: SourceEvidence) -> None:
        super().__init__()
        self.source = source
        for name in ("centres", "radii", "pooled", "credit"):
            self.register_buffer(name, torch.zeros(0))

    def learn_target(self, target: likeness.Looks, votes: np.ndarray) -> bool:
        """From packed descriptions and the network's probabilities. Returns whether groups and classes paired off."""
        seen = Description.unpack(torch.from_numpy(target.values))
        places = torch.cat([seen.look, _marks(seen) * seen.reach], 1).numpy()
        distance = float(max(self.source.least_gap / 2, 2 * self.source.noise))
        groups = likeness.find_groups(likeness.Looks(places, target.item), distance)
        scatter = np.square(places - likeness.group_means(places, groups)[groups]).sum(1)
        kept = np.argsort(-np.bincount(groups), kind="stable")[:_MOST_GROUPS]
        self.centres, scatter_in, votes_in = (
            torch.from_numpy(likeness.group_means(each, groups)[kept])
            for each in (target.values, scatter, votes)
        )
        self.radii = scatter_in.sqrt().clamp(min=self.source.noise)

        centres = Description.unpack(self.centres)
        found = self.source(centres)
        has_lines = (signature(centres)[:, 0] < 0.2) & (centres.reach[:, 0] > 0.5)
        allowed = found.lines > found.lines.amax(1, keepdim=True) - 1.5
        agreement = (votes_in * allowed).sum(1)[has_lines]
        self.credit = agreement.mean() if len(agreement) else torch.tensor(1.0)

        evidence, pairing = self._weigh(found), _pair_off(found.lines + found.looks)
        if pairing is not None:
            evidence[np.arange(len(pairing)), pairing] += _MATCHED
        strangers = _strangers(found.distance[:, 0]) & ~has_lines & (pairing is None)
        self.pooled = torch.cat([evidence, found.closeness, strangers.unsqueeze(1)], 1)
        return pairing is not None

    def forward(self, seen: Description, votes: Tensor) -> Tensor:
        """Logits (n, classes), given the network's probabilities."""
        blend = self._blend(seen)
        weight = blend[:, -2:-1] * (1 + 3 * self.credit) / 4
        return blend[:, :-2] + weight * (votes + _VOTE_FLOOR).log()

    def is_stranger(self, seen: Description) -> Tensor:
        """(n,): whether each window is of a kind that the source does not hold."""
        return (self._blend(seen)[:, -1] > 0.5) | self.source.unheard_of(seen)

    def _weigh(self, found: Findings) -> Tensor:
        return found.lines + (found.looks + _BENEFIT_OF_DOUBT * self.credit).clamp(max=0)

    def _blend(self, seen: Description) -> Tensor:
        """A row like those of `pooled` for each window: its group's, or its own where it has none."""
        centres = Description.unpack(self.centres)
        squares = squared_distances(seen.look, centres.look)
        squares = squares + squared_distances(_marks(seen), _marks(centres)) * (seen.reach * centres.reach.T)
        nearness = -4 * (squares / (_GROUP_EDGE * self.radii).square() + 1e-6).log()
        shares = nn.functional.pad(nearness, (0, 1)).softmax(1)
        found = self.source(seen)
        own = nn.functional.pad(torch.cat([self._weigh(found), found.closeness], 1), (0, 1))
        return shares[:, :-1] @ self.pooled + shares[:, -1:] * own


def _marks(seen: Description) -> Tensor:
    """Defect scores on the scale of looks, so that a defect's lines alone set a window apart from a group."""
    return seen.scores.clamp(max=1.2) / 2


def _pair_off(evidence: Tensor) -> np.ndarray | None:
    """A class of its own for each group, if the target has as many groups as classes and the evidence allows."""
    from scipy.optimize import linear_sum_assignment

    groups, classes = evidence.shape
    if groups != classes:
        return None
    rows, pairing = linear_sum_assignment(evidence.numpy(), maximize=True)
    given_up = float(evidence.amax(1).sum() - evidence[rows, pairing].sum())
    # The Bayes factor of "one of each" against "any class for any group": classes^classes / classes!.
    return pairing if given_up < classes * math.log(classes) - math.lgamma(classes + 1) else None


def _strangers(distance: Tensor) -> Tensor:
    """Groups as far from the source as its classes are from each other, while most of the rest lie near it."""
    return (distance > 0.8) & (distance > 2 * distance.median())
