"""The faults that common ports have, and each fast path against the plain one."""

import numpy as np
import pytest
import torch
import transformers
from sklearn.ensemble import RandomForestClassifier
from torch import nn

from petro_pipeline.models.architectures import fasttext
from petro_pipeline.models.architectures.layers import BiLstm
from petro_pipeline.models.architectures.words import split
from petro_pipeline.models.encoder import embeddings, readers
from petro_pipeline.models.registry import PAPERS_MODELS
from petro_pipeline.models.training import hardware, loop
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline_tests.models.conftest import FEATURES, separable

ROWS = separable(48, 0)
TEXTS = np.array(
    [
        ["POI count is 3 (low)."],
        ["Traffic volume is 12345 (highest). Which class?"],
        ["POI count is 3 (low)."],
    ],
    object,
)


def fitted(setup, rows=ROWS):
    model = setup.build()
    return model, model.fit(rows, rows.iloc[:0])


def gradient(module):
    return torch.cat([parameter.grad.flatten() for parameter in module.parameters() if parameter.grad is not None])


def test_a_number_keeps_its_size():
    assert split("POI count is -120.5 (low).") == (
        "poi",
        "count",
        "is",
        "-",
        "1e2",
        "2e1",
        "0e0",
        "5e-1",
        "low",
    )


def test_a_bigrams_bucket_depends_on_both_words_and_their_order():
    pairs = torch.tensor([[5, 6], [7, 6], [5, 7], [6, 5], [5, 0]])
    *real, padded = fasttext.buckets(pairs, 2).flatten().tolist()
    assert len(set(real)) == 4 and padded == -1


@pytest.mark.parametrize("name", PAPERS_MODELS)
def test_the_paper_preset_trains_with_falling_loss(setup_of, name):
    model, history = fitted(setup_of(name, preset="paper", epochs=6), ROWS.iloc[:24])
    assert history.losses[-1] < history.losses[0]
    shapes = {tuple(parameter.shape) for parameter in model.network.parameters()}
    expected = {
        "mlp": {(512, 512), (128, 512), (64, 128)},
        "text_rnn": {(4 * 256, 512), (4 * 256, 256)},
        "text_rnn_attention": {(4 * 256, 512), (1, 512)},
        "text_cnn": {(256, 512, 2), (256, 512, 3), (256, 512, 4)},
        "text_rcnn": {(4 * 512, 512), (3, 512 + 2 * 512)},
        "fasttext": {(256, 3 * 512)},
        "dpcnn": {(250, 512, 3), (250, 250, 3)},
        "roberta": {(3, 32)},
        "petroberta": {(256, 32), (512, 2), (128, 512), (64, 128), (3, 256 + 64)},
    }
    assert expected[name] <= shapes


def test_dpcnns_blocks_share_no_weights(setup_of):
    blocks = fitted(setup_of("dpcnn", epochs=1))[0].network.blocks
    assert len({block.first.weight.data_ptr() for block in blocks}) == len(blocks) > 2


@pytest.mark.parametrize(
    ("layers", "changed"),
    [(1, {"encoder.layer.0"}), (12, {"embeddings", *(f"encoder.layer.{n}" for n in range(3))})],
)
def test_fine_tuning_changes_the_layers_asked_for(setup_of, encoder, layers, changed):
    tuned = fitted(setup_of("petroberta", train_layers=layers, epochs=1))[0].network.reader.encoder.state_dict()
    original = readers.TunedReader(encoder, 1, layers).encoder.state_dict()
    names = [name for name in tuned if not torch.equal(tuned[name], original[name])]
    assert {"embeddings" if name.startswith("emb") else name[:15] for name in names} == changed


def test_the_lstm_equals_pytorchs_on_packed_sequences():
    ours, theirs = BiLstm(4, 5, 2), nn.LSTM(4, 5, 2, batch_first=True, bidirectional=True)
    for layer in range(2):
        for suffix, source in (("", ours.forwards[layer]), ("_reverse", ours.backwards[layer])):
            for name, value in source.named_parameters():
                getattr(theirs, f"{name[:-1]}{layer}{suffix}").data = value.data
    values, lengths = torch.randn(3, 6, 4), torch.tensor([6, 2, 4])
    mask = torch.arange(6) < lengths[:, None]
    packed = nn.utils.rnn.pack_padded_sequence(values, lengths, batch_first=True, enforce_sorted=False)
    expected, _ = nn.utils.rnn.pad_packed_sequence(theirs(packed)[0], batch_first=True)
    assert torch.allclose(ours(values, mask)[mask], expected[mask], atol=1e-6)


def test_the_stored_forest_equals_scikit_learns(setup_of):
    rows = ROWS.assign(**{"class": np.random.default_rng(0).integers(1, 4, len(ROWS))})
    model, _ = fitted(setup_of("trees"), rows)
    forest = RandomForestClassifier(100, min_samples_leaf=3, random_state=0).fit(model.numbers(rows), rows["class"])
    others = separable(60, 5)
    assert model.predict_proba(others) == pytest.approx(forest.predict_proba(model.numbers(others)), abs=1e-6)


def plain_encoding(encoder):
    """Every layer, in float32, padded to 128."""
    model = transformers.AutoModel.from_pretrained(encoder.folder).eval()
    batch = transformers.AutoTokenizer.from_pretrained(encoder.folder)(
        list(TEXTS[:, 0]), padding="max_length", max_length=128, return_tensors="pt"
    )
    mask = batch["attention_mask"][..., None]
    return model, (model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)


@pytest.mark.parametrize("layers", [1, 3])
def test_cached_layers_short_padding_and_bf16_match_the_plain_encoder(encoder, layers):
    plain, expected = plain_encoding(encoder)
    reader, direction = (
        readers.TunedReader(encoder, 1, layers).eval(),
        torch.randn(3, 32, generator=torch.Generator().manual_seed(0)),
    )
    with hardware.fast_math():
        found = reader(reader.prepare(TEXTS)[torch.arange(3)])
    (found * direction).sum().backward()
    (expected * direction).sum().backward()
    ours, theirs = gradient(reader.encoder.encoder.layer[-1]), gradient(plain.encoder.layer[-1])
    assert (found - expected).norm() < 0.02 * expected.norm()
    assert (ours - theirs).norm() < 0.02 * theirs.norm()


def test_frozen_embeddings_match_the_plain_encoder_and_are_computed_once(encoder, monkeypatch):
    expected = plain_encoding(encoder)[1].detach().numpy()
    first = embeddings.embed(encoder, list(TEXTS[:, 0]))
    assert np.linalg.norm(first - expected) < 0.02 * np.linalg.norm(expected)
    monkeypatch.setattr(embeddings, "hidden_states", None)
    assert (embeddings.EmbeddingStore(encoder).get(list(TEXTS[:, 0])) == first).all()


def test_merged_rows_give_the_loss_and_gradient_of_the_rows_they_stand_for(setup_of):
    rows = ROWS.assign(**{feature: ROWS[feature] % 3 for feature in FEATURES})
    model, _ = fitted(setup_of("petroberta", epochs=1), rows)
    merged = model._examples(rows)
    loss = loop.total_loss(model.network(*merged.inputs), merged.counts)
    loss.backward()
    ours = gradient(model.network)
    model.network.zero_grad()
    plain = nn.functional.cross_entropy(
        model.network(*model.inputs(rows)), torch.tensor(rows["class"].to_numpy() - 1), reduction="sum"
    )
    plain.backward()
    assert len(merged.counts) <= 9 and loss.item() == pytest.approx(plain.item(), rel=1e-5)
    assert torch.allclose(ours, gradient(model.network), atol=1e-4)


def test_a_prompt_too_long_for_the_encoder_is_refused_not_cut(encoder):
    with pytest.raises(PetroError, match="no prompt is ever cut short"):
        embeddings.embed(encoder, ["low " * 200])


def test_the_lstm_is_kept_out_of_cudas_autocast():
    lstm, seen = BiLstm(4, 5, 2), []
    for layer in (*lstm.forwards, *lstm.backwards):
        layer.register_forward_pre_hook(lambda *_: seen.append(torch.is_autocast_enabled("cuda")))
    torch.set_autocast_enabled("cuda", True)
    try:
        lstm(torch.randn(2, 3, 4), torch.ones(2, 3, dtype=torch.bool))
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == [False] * 4
