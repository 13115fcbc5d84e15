"""Training speed beside the plain recipe, on the CPU or, where there is one, the GPU.

It needs neither Dagster nor DuckDB: give it a quarter of the lake's records table.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch
import transformers
from torch import nn

from benchmarks.common import print_table
from petro_pipeline.evaluation.ablation import ablate
from petro_pipeline.evaluation.cross_validation import cross_validate, features_of
from petro_pipeline.models.contract import Setup
from petro_pipeline.models.encoder.files import find_encoder
from petro_pipeline.models.training import hardware
from petro_pipeline.prompts.writer import PromptWriter
from petro_pipeline.runtime import machine
from petro_pipeline.runtime.workers import Workers
from petro_pipeline.study.study_file import parse_study


def plain_rate(setup: Setup, rows: pd.DataFrame, layers: int, padding: str) -> float:
    """Rows a second in plain transformers: float32, and all twelve layers run at each step."""
    device, prompts = hardware.device(), PromptWriter.fit(rows, setup.features).prompts(rows)
    tokenizer, encoder = (
        kind.from_pretrained(setup.encoder.folder) for kind in (transformers.AutoTokenizer, transformers.AutoModel)
    )
    if layers < setup.encoder.layers:
        encoder.requires_grad_(False).encoder.layer[-layers:].requires_grad_(True)
    text, output = nn.Linear(setup.encoder.width, 256), nn.Linear(256 + 64, setup.classes)
    numeric = nn.Sequential(
        nn.Linear(len(setup.features), 512),
        nn.ReLU(),
        nn.Linear(512, 128),
        nn.ReLU(),
        nn.Linear(128, 64),
        nn.ReLU(),
    )
    optimizer = torch.optim.Adam(nn.ModuleList([encoder, text, numeric, output]).to(device).train().parameters(), 1e-5)
    numbers, classes = (
        torch.tensor(rows[list(setup.features)].to_numpy("float32")).log1p(),
        torch.tensor(rows["class"].to_numpy() - 1),
    )
    ends = []
    for batch in torch.arange(len(rows)).split(32):
        tokens = tokenizer(
            prompts[batch].tolist(), padding=padding, max_length=128, truncation=True, return_tensors="pt"
        ).to(device)
        joined = torch.cat([text(encoder(**tokens).last_hidden_state[:, 0]), numeric(numbers[batch].to(device))], 1)
        loss = nn.functional.cross_entropy(output(joined), classes[batch].to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()
        ends.append(time.perf_counter())
    # The first step warms up.
    return 32 * (len(ends) - 1) / (ends[-1] - ends[0])


def our_rate(setup: Setup, rows: pd.DataFrame, layers: int) -> float:
    """Rows a second in an epoch after the first, as the difference between a longer fit and a shorter."""
    model, seconds = (
        replace(setup, settings=setup.settings.model_copy(update={"train_layers": layers})).build(),
        [],
    )
    # The first fit also loads kernels and fills caches, which would make the difference too small.
    model.fit(rows, rows.iloc[:0], 1)
    for epochs in (1, 3):
        started = time.perf_counter()
        model.fit(rows, rows.iloc[:0], epochs)
        seconds.append(time.perf_counter() - started)
    return 2 * len(rows) / (seconds[1] - seconds[0])


def full_preset_seconds(setup: Setup, records: pd.DataFrame, folder: Path) -> float:
    """PETRoberta's folds and the ablation, under both protocols, embeddings included."""
    started = time.perf_counter()
    own = cross_validate("", {"petroberta": setup}, records, folder / "own", Workers()).predictions
    ablate(setup, own, records, folder / "ablation", Workers())
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("--encoder", default="FacebookAI/roberta-base")
    parser.add_argument("--steps", type=int, default=4, help="timed steps of 32 rows; use 50 on a GPU")
    given = parser.parse_args()
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(machine.cores())
    records = pd.read_parquet(given.records).assign(
        compared=True, shuffled=lambda rows: rows.sample(frac=1, random_state=0).index % 5 + 1
    )
    rows, features = records.sample(32 * given.steps, random_state=0), features_of(records)
    with TemporaryDirectory() as name:
        paper, full = (
            parse_study({"name": "x", "timezone": "UTC", "preset": preset, "encoder": {"name": given.encoder}})
            for preset in ("paper", "full")
        )
        encoder = find_encoder(paper.encoder, Path.cwd(), Path(name))
        setup, frozen = (
            Setup.of("petroberta", study, features, int(records["class"].max()), encoder) for study in (paper, full)
        )
        print(
            torch.cuda.get_device_name() if hardware.device().type == "cuda" else f"{machine.cores()} cores",
            f"bf16: {hardware.has_bf16()}\n",
        )
        plain = plain_rate(setup, rows.iloc[: 32 * max(3, given.steps - 1)], 12, "max_length")
        rates = [
            ("paper preset", plain, our_rate(setup, rows, 12)),
            ("top two layers", plain_rate(setup, rows, 2, "longest"), our_rate(setup, rows, 2)),
        ]
        seconds = full_preset_seconds(frozen, records, Path(name))
        native, hardware.has_bf16 = hardware.has_bf16(), lambda: False
        rates += [("paper preset, bf16 off", plain, our_rate(setup, rows, 12))] * native
    print_table(
        pd.DataFrame(rates, columns=["Rows a second", "Plain", "Ours"]).assign(
            Times=lambda rows: rows["Ours"] / rows["Plain"]
        )
    )
    print(f"The full preset's folds and ablation took {seconds:.0f} s.")


if __name__ == "__main__":
    main()
