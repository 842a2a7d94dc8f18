import numpy as np
import pytest

from agents.networks.operations import add_to_rows, row_sums

pytestmark = pytest.mark.parametrize("width", [1, 15, 16, 35])


def made(width):
    rng = np.random.default_rng(width)
    table, parts = (rng.normal(size=(count, width)).astype(np.float32) for count in (40_000, 30))
    return table, rng.choice([0, 1, 7, 39_999], (30, 5)).astype(np.uint16), parts


def test_the_sums_are_numpys(width):
    table, rows, _ = made(width)
    np.testing.assert_allclose(row_sums(table, rows), table[rows].sum(1), atol=1e-5)


def test_a_repeated_row_gets_each_of_its_parts(width):
    table, rows, parts = made(width)
    expected = table.copy()
    np.add.at(expected, rows, parts[:, None])
    add_to_rows(table, rows, parts)
    np.testing.assert_allclose(table, expected, atol=1e-4)


def test_torchs_gradient_is_that_of_plain_indexing(width):
    torch = pytest.importorskip("torch")
    from agents.networks.module import _TorchOperations

    table, rows, parts = made(width)
    ours, plain = (torch.tensor(table, requires_grad=True) for _ in range(2))
    both = rows, rows[:, :2].copy()
    found = _TorchOperations(ours.device).look_up(ours, *both)
    for first, second in (found, [plain[each.astype(np.int64)].sum(1) for each in both]):
        (first * second * torch.tensor(parts)).sum().backward()
    np.testing.assert_allclose(ours.grad, plain.grad, rtol=1e-4, atol=1e-3)
