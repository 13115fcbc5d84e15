"""Finds again the encoder that a stored model was trained with."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from petro_pipeline.lake.origin import study_of
from petro_pipeline.lake.store import Store
from petro_pipeline.models.encoder.files import EncoderFiles, find_encoder
from petro_pipeline.runtime.errors import PetroError
from petro_pipeline.study.settings import Encoder


def encoder_used(revision: str, folder: Path) -> EncoderFiles:
    """`folder` is the model's. The lake that it lies in lends its embeddings, and is not written to."""
    store = next((Store(each) for each in folder.absolute().parents if (each / "lake.json").exists()), None)
    (name, _, commit), embeddings = revision.rpartition("@"), store.embeddings if store else folder
    found = None
    if name != "folder":
        found = find_encoder(Encoder(name=name, revision=commit), folder, embeddings)
    elif store:
        with suppress(PetroError):
            if study := study_of(store):
                found = find_encoder(study.encoder, study.folder, embeddings, download=False)
    if not found or found.revision != revision:
        raise PetroError(
            f"The model in {folder} was trained with an encoder from a folder, which the study file's [encoder] "
            "no longer leads to. Put the study file and that folder back, or use `petro run`."
        )
    return replace(found, keeps_embeddings=False)
