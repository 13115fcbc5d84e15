"""The one training loop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from petro_pipeline.models.contract import History
from petro_pipeline.models.training import hardware
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Training

Inputs = Sequence[Any]
"""A network's arguments for all rows. Each can be indexed by rows and moved to a device, as a tensor can."""


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    counts: Tensor
    """[rows, classes]: how many records of each class have that row's inputs."""


def _forward(network: nn.Module, inputs: Inputs, rows: Tensor, bf16: bool) -> Tensor:
    with hardware.fast_math(bf16):
        return network(*(part[rows].to(hardware.device()) for part in inputs)).float()


def total_loss(logits: Tensor, counts: Tensor) -> Tensor:
    """The cross-entropy of every record that the counts stand for, summed."""
    return -(counts.to(logits.device) * logits.log_softmax(1)).sum()


@torch.no_grad()
def logits_of(network: nn.Module, inputs: Inputs, size: int, batch_size: int, bf16: bool) -> Tensor:
    network.eval()
    return torch.cat([_forward(network, inputs, rows, bf16) for rows in torch.arange(size).split(batch_size)]).cpu()


def _optimizer(network: nn.Module, settings: Training) -> torch.optim.Optimizer:
    rates: dict[float, list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        rate = getattr(settings, "encoder_learning_rate" if name.startswith("reader.") else "learning_rate")
        rates.setdefault(rate, []).append(parameter)
    return torch.optim.Adam([{"params": group, "lr": rate} for rate, group in rates.items()], fused=True)


def train(
    network: nn.Module, examples: Examples, stop: Examples | None, settings: Training, seed: int, bf16: bool
) -> History:
    """Adam on cross-entropy. With `stop`, the network ends as it was when that loss was lowest."""
    optimizer, shuffling = _optimizer(network, settings), torch.Generator().manual_seed(seed)
    size, records = len(examples.counts), float(examples.counts.sum())
    # Merging rows must not starve a network of steps, so a short pass is repeated within its epoch.
    passes = math.ceil(min(8, math.ceil(records / settings.batch_size)) / math.ceil(size / settings.batch_size))
    history, lowest, best = History(), math.inf, None
    for epoch in range(1, settings.epochs + 1):
        network.train()
        summed = torch.zeros((), device=hardware.device())
        for _ in range(passes):
            for rows in torch.randperm(size, generator=shuffling).split(settings.batch_size):
                loss = total_loss(_forward(network, examples.inputs, rows, bf16), examples.counts[rows])
                optimizer.zero_grad()
                (loss / (len(rows) * records / size)).backward()
                optimizer.step()
                summed += loss.detach()
        history.losses.append(float(summed) / records / passes)
        if not math.isfinite(history.losses[-1]):
            raise PetroError(f"Training diverged at a learning_rate of {settings.learning_rate}. Lower it.")
        if stop is None:
            history.best_epoch = epoch
            continue
        logits = logits_of(network, stop.inputs, len(stop.counts), 4 * settings.batch_size, bf16)
        if (held_out := float(total_loss(logits, stop.counts))) < lowest:
            lowest, history.best_epoch = held_out, epoch
            best = {name: value.clone() for name, value in network.state_dict().items()}
        elif epoch - history.best_epoch >= settings.patience:
            break
    if best is not None:
        network.load_state_dict(best)
    optimizer.zero_grad()
    return history
