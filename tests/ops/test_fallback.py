import torch

from dakit.ops import fallback
from tests.ops.calls import call, every_op
from tests.ops.references import assert_matches


@every_op
def test_the_size_of_the_tiles_changes_nothing(name, monkeypatch):
    monkeypatch.setenv("DAKIT_OPS", "torch")
    monkeypatch.setattr(fallback, "_CPU_TILE", 4)
    monkeypatch.setattr(fallback, "_CPU_STRIP", 16)
    op, definition, args = call(name, torch.float64, batch=(2,))
    assert_matches(op, definition, *args)
