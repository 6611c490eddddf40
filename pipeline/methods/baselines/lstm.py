"""The LSTM's step, for LSTMs whose gates torch's own layers can't compute, or only slowly."""

from torch import Tensor


def lstm_step(gates: Tensor, cell: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The output and the new cell. The four gates lie along `dim`, in torch's order."""
    admit, forget, news, emit = gates.float().chunk(4, dim)
    cell = forget.sigmoid() * cell + admit.sigmoid() * news.tanh()
    return emit.sigmoid() * cell.tanh(), cell
