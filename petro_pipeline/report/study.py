"""study.html: the paper's experiments."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from petro_pipeline.evaluation.cross_validation import features_of
from petro_pipeline.labels.classes import Classes
from petro_pipeline.labels.standardizing import left_out, records_of
from petro_pipeline.lake.version import Version
from petro_pipeline.models.encoder.files import EncoderFiles
from petro_pipeline.models.registry import PAPERS_MODELS
from petro_pipeline.prompts.writer import PromptWriter
from petro_pipeline.report import figures, sentences
from petro_pipeline.report.drawing import PROTOCOLS, Gallery
from petro_pipeline.report.pages import files_in, render, settings_used
from petro_pipeline.study.quarters import Quarter
from petro_pipeline.study.study_file import Study

EXPORTED = (
    "cluster_diagnostics",
    "station_clusters",
    "model_scores",
    "fold_scores",
    "class_scores",
    "fold_models",
    "ablation",
    "variants",
)


def _draw(gallery: Gallery, tables: dict[str, pd.DataFrame], classes: Classes) -> None:
    scores, k = tables["model_scores"], len(classes.centroids)
    figures.clusters(gallery, classes, tables["station_days"], tables["stations"].query("publish")["station_id"])
    figures.class_sizes(gallery, tables["station_clusters"])
    figures.curves(gallery, tables["cluster_diagnostics"], k)
    figures.ablations(gallery, tables["ablation"], features_of(tables["records"]))
    papers = scores[scores["model"].isin(PAPERS_MODELS)]
    best = {
        protocol: papers[papers["protocol"] == protocol].nlargest(4, "f1")["model"].tolist() for protocol in PROTOCOLS
    }
    figures.confusions(gallery, tables["predictions"], best, k)
    figures.models(gallery, scores)
    figures.variants(gallery, tables["variants"])


def write_study(
    study: Study, quarter: Quarter, inputs: dict[str, Version], encoder: EncoderFiles | None, folder: Path
) -> pd.DataFrame:
    if lacks := inputs["records"].lacks:
        facts = {"settings": {}, "encoder": encoder and encoder.revision, "versions": {"records": inputs["records"].id}}
        render("no_study.html", folder / "study.html", study=study, quarter=quarter, lacks=lacks, **facts)
        return files_in(folder)
    tables = {name: version.frame() for name, version in inputs.items()}
    classes, gallery = Classes.load(inputs["station_clusters"].folder), Gallery(folder, study.simulated)
    _draw(gallery, tables, classes)
    (folder / "tables").mkdir()
    for name in EXPORTED:
        rows = pq.ParquetFile(inputs[name].path).read()
        shown = rows.filter(rows["publish"]) if "publish" in rows.column_names else rows
        pq.write_table(shown, folder / "tables" / f"{name}.parquet")
    records, scores, features = tables["records"], tables["model_scores"], features_of(tables["records"])
    # No real record, which would show a station's cell and perhaps a single vehicle.
    typical = records[features].quantile([0.5], interpolation="lower")
    training = (
        tables["fold_models"]
        .groupby("model", as_index=False)
        .agg(seconds=("seconds", "sum"), epochs=("epochs", "mean"))
    )
    render(
        "study.html",
        folder / "study.html",
        tables=tables,
        study=study,
        quarter=quarter,
        figures=gallery.images,
        features=features,
        papers_models=PAPERS_MODELS,
        example=PromptWriter.fit(records, features, words=study.petroberta.quartile_words).prompts(typical)[0],
        left_out=left_out(records_of(tables["station_days"]), study.labels),
        training=training.sort_values("seconds"),
        said={
            "models": [
                *sentences.leaders(tables["predictions"], study.seed),
                *sentences.against_trees(scores),
            ],
            "protocols": sentences.why_new_sites(scores, tables["predictions"]),
            "k": sentences.about_k(tables["cluster_diagnostics"], len(classes.centroids)),
            "features": sentences.about_features(tables["ablation"], features),
            "variants": sentences.about_variants(tables["variants"], scores),
        },
        settings=settings_used(study, ("labels", "evaluation", "petroberta", "roberta", "baselines")),
        encoder=encoder and encoder.revision,
        libraries=inputs["model_scores"].record["libraries"],
        versions={name: version.id for name, version in inputs.items()},
    )
    return files_in(folder)
