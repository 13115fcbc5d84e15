"""The paper's study: records, fold models and their scores."""

from petro_pipeline.lake.schema import (
    CELL_ID,
    CLASS,
    DAY,
    LAT,
    LON,
    STATION_ID,
    Column,
    Table,
    integer,
    number,
    table,
    text,
    with_interval,
)

MODEL = text("model", "The model's name")
PROTOCOL = text("protocol", "Folds over records, or over cells", "shuffled", "new_sites")
FOLD = integer("fold", "The fold, from 1", 1)
METRICS = (
    number("accuracy", "Share of records classed rightly", 0, 1),
    number("precision", "Macro precision", 0, 1),
    number("recall", "Macro recall", 0, 1),
    number("f1", "Macro F1", 0, 1),
)
SCORES = tuple(column for metric in METRICS for column in with_interval(metric))
TRAINING = (
    integer("epochs", "Epochs run; 0 for a model that has none"),
    number("seconds", "Time to fit", 0),
    number("first_loss", "Training loss in the first epoch").optional,
    number("last_loss", "Training loss in the last").optional,
    text("weights", "The folder of its weights and card, from the study's folder in the lake"),
)


def predictions_table(name: str, row: str) -> Table:
    return table(
        name,
        row,
        "model protocol station_id day",
        *(MODEL, PROTOCOL, FOLD, STATION_ID, CELL_ID, DAY, CLASS),
        integer("predicted", "The class predicted by the model that did not see this fold", 1),
    )


TABLES = (
    table(
        "station_records",
        "record, with whatever features its cell has",
        "station_id day",
        *(STATION_ID, CELL_ID, DAY, LON, LAT, CLASS),
        Column("compared", "boolean", "Whether it is among the records that the hold-out's PETRoberta learns from"),
        extra="One for each base feature",
        personal=True,
    ),
    table(
        "records",
        "record with its cell's features: what the paper's models read",
        "station_id day",
        *(STATION_ID, CELL_ID, DAY, LON, LAT, CLASS),
        Column("compared", "boolean", "Whether it is among the records that models are compared on"),
        integer("shuffled", "Its fold among shuffled records", 1).optional,
        integer("new_sites", "Its cell's fold", 1),
        extra="One for each base feature",
        personal=True,
    ),
    table("fold_models", "model, protocol and fold", "model protocol fold", MODEL, PROTOCOL, FOLD, *TRAINING),
    predictions_table("predictions", "model, protocol and record"),
    table(
        "model_scores",
        "model and protocol, as the mean of the folds",
        "model protocol",
        *(MODEL, PROTOCOL, *SCORES),
        *with_interval(number("difference", "Accuracy minus that of trees, on the same cells", -1, 1)),
    ),
    table("fold_scores", "model, protocol and fold", "model protocol fold", MODEL, PROTOCOL, FOLD, *METRICS),
    table(
        "class_scores",
        "model, protocol and class",
        "model protocol class",
        *(MODEL, PROTOCOL, CLASS),
        integer("records", "Records of this class"),
        number("precision", "Share of those given this class that have it", 0, 1),
        number("recall", "Share of this class that was found", 0, 1),
        number("f1", "Their harmonic mean", 0, 1),
    ),
    table(
        "ablation",
        "feature subset and protocol",
        "features protocol",
        text("features", "The features that PETRoberta was given, joined by +"),
        *(PROTOCOL, *SCORES),
        *with_interval(number("difference", "Accuracy minus that with every feature", -1, 1)),
    ),
    table(
        "variants",
        "variant of PETRoberta, or control, and protocol",
        "variant protocol",
        text("variant", "What was changed"),
        *(PROTOCOL, *SCORES),
        *with_interval(number("difference", "Accuracy minus that of the study's PETRoberta", -1, 1)),
    ),
)
