"""Layers that several architectures share. A mask is [batch, tokens], true where a token is real."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Dropout with a random stream of its own, so that folds training side by side stay repeatable."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate, self.seed = rate, int(torch.randint(2**31, ()))
        self.stream: torch.Generator | None = None

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        self.stream = self.stream or torch.Generator(values.device).manual_seed(self.seed)
        kept = torch.rand(values.shape, generator=self.stream, device=values.device) >= self.rate
        return values * kept / (1 - self.rate)


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    """[batch, tokens, width] -> [batch, width], for states that a ReLU has made non-negative."""
    return (states * mask[..., None]).max(1).values


class BiLstm(nn.Module):
    """A bidirectional LSTM whose backward direction starts at each row's last real token.

    It equals nn.LSTM on packed sequences, which is several times slower on a CPU.
    """

    def __init__(self, inputs: int, hidden: int, layers: int) -> None:
        super().__init__()
        sizes = [inputs] + [2 * hidden] * (layers - 1)
        self.forwards = nn.ModuleList(nn.LSTM(size, hidden, batch_first=True) for size in sizes)
        self.backwards = nn.ModuleList(nn.LSTM(size, hidden, batch_first=True) for size in sizes)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """[batch, tokens, inputs] -> [batch, tokens, 2 * hidden]."""
        batch, tokens = mask.shape
        steps = torch.arange(tokens, device=mask.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)
        order = (mirrored + torch.arange(batch, device=mask.device)[:, None] * tokens).flatten()

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, order).unflatten(0, (batch, tokens))

        # CUDA's autocast runs an LSTM in float16 whatever type is asked for, and small gradients would vanish.
        with torch.autocast("cuda", enabled=False):
            for forward, backward in zip(self.forwards, self.backwards, strict=True):
                states = torch.cat([forward(states)[0], reverse(backward(reverse(states))[0])], dim=2)
        return states
