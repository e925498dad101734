import math

import pytest
import torch

from dakit import ops
from tests.ops import references
from tests.ops.references import assert_matches

pytestmark = pytest.mark.usefixtures("cpu_backend")


@pytest.mark.parametrize("classes", [1, 2, 4, 16, 17, 31, 100, 1000, 5000])
def test_weights_match_their_definition(classes, dtype):
    assert_matches(ops.entropy_weights, references.entropy_weights, 3 * torch.randn(19, classes, dtype=dtype))


@pytest.mark.parametrize("classes", [4, 40])
@pytest.mark.parametrize("size", [1e4, 3e38])
def test_huge_and_masked_logits_stay_finite(classes, size):
    logits = torch.randn(5, classes)
    logits[0], logits[1] = size, -size
    logits[2, 0], logits[2, 1] = size, -size
    logits[3, 1] = logits[4, 1:] = -torch.inf
    assert_matches(ops.entropy_weights, references.entropy_weights, logits)
    assert ops.entropy_weights(logits)[[0, 2, 4]].tolist() == pytest.approx([1 + math.log(classes), 1, 1])


@pytest.mark.parametrize("classes", [4, 40])
def test_a_nan_spoils_its_own_row_only(classes):
    logits = torch.randn(classes + 3, classes)
    logits.diagonal().fill_(torch.nan)
    assert ops.entropy_weights(logits).isnan().tolist() == [True] * classes + [False] * 3


def test_no_rows_give_no_weights():
    assert ops.entropy_weights(torch.empty(0, 4)).shape == (0,)
