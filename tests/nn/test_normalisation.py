import copy

import pytest
import torch
from torch import distributed, multiprocessing, nn

from dakit.nn import BatchNorm, ConvBlock, adopt_batch_norm, synchronised
from tests.nn.reference import assert_matches_plain_torch, in_plain_torch


@pytest.mark.parametrize("shape", [(5, 3), (5, 3, 7), (1, 3, 7)])
@pytest.mark.parametrize(
    "options", [{}, {"momentum": None}, {"affine": False}, {"track_running_stats": False}]
)
def test_batch_norm_is_torchs_in_training_and_then_in_evaluation(shape, options):
    torch.manual_seed(0)
    norm = BatchNorm(3, **options)
    for training in (True, True, False):
        assert_matches_plain_torch(norm.train(training), torch.randn(shape) + 2)


def test_a_single_row_uses_the_running_statistics_and_leaves_them_alone():
    norm = BatchNorm(3)
    norm(torch.randn(8, 3) + 5)
    before, row = copy.deepcopy(norm), torch.randn(1, 3)
    assert torch.equal(norm(row), before.eval()(row))
    torch.testing.assert_close(norm.state_dict(), before.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("kind", "shape"),
    [(nn.BatchNorm1d, (4, 3)), (nn.BatchNorm2d, (4, 3, 2, 2)), (nn.BatchNorm3d, (4, 3, 2, 2, 2))],
)
def test_adopted_layers_keep_their_state_and_their_result(kind, shape):
    original, x = nn.Sequential(nn.Sequential(kind(3, momentum=0.3))), torch.randn(shape)
    adopted = adopt_batch_norm(copy.deepcopy(original))
    assert type(adopted[0][0]) is BatchNorm
    assert torch.equal(adopted(x), original(x))
    torch.testing.assert_close(adopted.state_dict(), original.state_dict(), rtol=0, atol=0)


def test_synchronising_a_single_process_changes_nothing():
    with synchronised(None):
        assert_matches_plain_torch(BatchNorm(3), torch.randn(5, 3))


def train_on_a_shard(rank, store):
    distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=2)
    torch.manual_seed(0)
    ours = nn.Sequential(ConvBlock(2, 4, 3), nn.Flatten(), nn.Linear(16, 3), BatchNorm(3, momentum=None))
    whole = in_plain_torch(ours)
    for shards in ([5, 2], [6, 1], [0, 7]):
        x, upstream = torch.randn(7, 2, 10) + 3, torch.randn(7, 3)
        with synchronised(distributed.group.WORLD):
            result = ours(x.split(shards)[rank])
        expected = whole(x)
        torch.testing.assert_close(result, expected.split(shards)[rank], atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(list(ours.buffers()), list(whole.buffers()))
        gradients = torch.autograd.grad(result, list(ours.parameters()), upstream.split(shards)[rank])
        gradients = nn.utils.parameters_to_vector(gradient.contiguous() for gradient in gradients)
        distributed.all_reduce(gradients)
        wanted = nn.utils.parameters_to_vector(
            torch.autograd.grad(expected, list(whole.parameters()), upstream)
        )
        torch.testing.assert_close(gradients, wanted, atol=1e-4, rtol=1e-4)
    distributed.destroy_process_group()


@pytest.mark.slow
def test_two_processes_with_unequal_shards_match_one_with_the_whole_batch(tmp_path):
    multiprocessing.spawn(train_on_a_shard, ((tmp_path / "store").as_uri(),), nprocs=2)
