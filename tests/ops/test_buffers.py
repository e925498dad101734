import torch

from dakit.ops import buffers

LIKE = torch.empty(512, 512)


def test_a_released_block_is_used_again():
    buffers.idle.clear()
    address = buffers.empty_like(LIKE).data_ptr()
    assert buffers.empty_like(LIKE.double()).dtype is torch.float64
    assert buffers.empty_like(LIKE).data_ptr() == address


def test_a_block_is_not_reused_while_anything_can_reach_it():
    holders = [lambda t: t[3], lambda t: t.detach(), lambda t: t.numpy(), lambda t: t.untyped_storage()]
    for hold in holders:
        tensor = buffers.empty_like(LIKE)
        address, held = tensor.data_ptr(), hold(tensor)
        del tensor
        assert address not in [other.data_ptr() for other in [buffers.empty_like(LIKE) for _ in range(5)]]
        del held


def test_few_blocks_are_kept():
    tensors = [buffers.empty_like(LIKE) for _ in range(9)]
    del tensors
    assert len(buffers.idle) == 4


def test_idle_memory_is_bounded():
    tensors = [buffers.empty_like(torch.empty(50 << 18)) for _ in range(4)]
    del tensors
    assert 0 < sum(block.nbytes for block in buffers.idle) <= 128 << 20
