"""What the results say, in words. A difference is claimed only where its paired interval excludes zero."""

import numpy as np
import pandas as pd

from petro_pipeline.evaluation.metrics import interval, resampled_scores
from petro_pipeline.report.formats import points

WHERE = {"new_sites": "On new sites", "shuffled": "On shuffled folds"}


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _difference(row: pd.Series) -> str:
    return f"{points(row['difference'])} points, {points(row['difference_low'])} to {points(row['difference_high'])}"


def _direction(row: pd.Series) -> str:
    return (
        "better than"
        if row["difference_low"] > 0
        else "worse than"
        if row["difference_high"] < 0
        else "not measurably different from"
    )


def leaders(predictions: pd.DataFrame, seed: int) -> list[str]:
    scores, said = resampled_scores(predictions, seed), []
    for protocol, where in WHERE.items():
        accuracy = {model: values[:, 0] for (model, each), values in scores.items() if each == protocol}
        best = max(accuracy, key=lambda model: accuracy[model][0])
        level = [
            model
            for model in accuracy
            if model != best and not interval("d", accuracy[best] - accuracy[model])["d_low"] > 0
        ]
        if level:
            said.append(
                f"{where} there is no winner: {best} scores highest, {accuracy[best][0]:.1%}, but is within "
                f"the noise of {_listed(level)}."
            )
        else:
            said.append(
                f"{where} {best} is best, at {accuracy[best][0]:.1%}, and its lead over every other model "
                "is beyond the noise."
            )
    return said


def against_trees(scores: pd.DataFrame) -> list[str]:
    rows = scores[scores["model"] == "petroberta"].set_index("protocol")
    return [
        f"{where} PETRoberta is {_direction(rows.loc[p])} trees ({_difference(rows.loc[p])})."
        for p, where in WHERE.items()
    ]


def why_new_sites(scores: pd.DataFrame, predictions: pd.DataFrame) -> str:
    accuracy = scores.set_index(["model", "protocol"])["accuracy"]
    said = (
        f"On new sites a random forest classes {accuracy['trees', 'new_sites']:.0%} of records rightly, and PETRoberta "
        f"{accuracy['petroberta', 'new_sites']:.0%}. On shuffled folds they score {accuracy['trees', 'shuffled']:.0%} "
        f"and {accuracy['petroberta', 'shuffled']:.0%}. Believe the figures for new sites"
    )
    if predictions.duplicated(["model", "protocol", "station_id"]).any():
        return (
            f"{said}: shuffled folds let a model see other records of the very station that it is tested on, so they "
            "reward recognising a station, and a site that you have yet to build has no records."
        )
    return f"{said}. Each station has one record here, so shuffled folds show a model at most a neighbour in its cell."


def about_k(diagnostics: pd.DataFrame, k: int) -> str:
    curves = diagnostics.set_index("k")
    said = f"K = {k} is used. The three curves together favour K = {curves['best'].idxmax()}"
    if curves["silhouette"].isna().all():
        return said + "."
    strength = (
        "well separated" if curves["silhouette"].max() > 0.5 else "divisions of a continuum rather than separate groups"
    )
    return (
        f"{said}; the silhouette alone favours {curves['silhouette'].idxmax()} and Davies-Bouldin "
        f"{curves['davies_bouldin'].idxmin()}. "
        f"The best silhouette is {curves['silhouette'].max():.2f}, so the classes are {strength}."
    )


def about_features(ablation: pd.DataFrame, features: list[str]) -> list[str]:
    if len(features) == 1:
        return [f"The only base feature is {features[0]}, so there is nothing to compare it with."]
    said = []
    for protocol, where in WHERE.items():
        alone = ablation[(ablation["protocol"] == protocol) & ablation["features"].isin(features)].sort_values(
            "accuracy", ascending=False
        )
        first = alone.iloc[0]
        clear = first["accuracy_low"] > np.max(alone["accuracy_high"].iloc[1:])
        standing = (
            "clear of the others"
            if clear
            else "but its interval overlaps another's, so no feature is shown to matter most"
        )
        said.append(
            f"{where} the single feature that scores highest is {first['features']}, at "
            f"{first['accuracy']:.1%}, {standing}. "
            f"Alone it is {_direction(first)} all the features together ({_difference(first)})."
        )
    return said


def about_variants(variants: pd.DataFrame, scores: pd.DataFrame) -> list[str]:
    rows = variants.set_index(["variant", "protocol"])
    said = [
        f"{where} the numbers alone are {_direction(rows.loc['numbers_only', p])} numbers and prompt "
        f"together ({_difference(rows.loc['numbers_only', p])})."
        for p, where in WHERE.items()
    ]
    accuracy, majority = rows["accuracy"], scores.set_index(["model", "protocol"])["accuracy"]["majority"]
    if "with_station" in accuracy:
        said.append(
            "Told the station's design and its own words as well, PETRoberta classes "
            f"{accuracy['with_station', 'new_sites']:.1%} of new sites rightly, which is "
            f"{_direction(rows.loc['with_station', 'new_sites'])} without them "
            f"({_difference(rows.loc['with_station', 'new_sites'])}). Trees on the same evidence class "
            f"{accuracy['with_station_trees', 'new_sites']:.1%}, and the largest class is {majority['new_sites']:.1%}."
        )
    ours, forest = accuracy["random_number"], accuracy["random_number_trees"]
    said.append(
        f"Given nothing but a random number for each station, PETRoberta scores {ours['shuffled']:.1%} on shuffled "
        f"folds and a random forest {forest['shuffled']:.1%}, against {majority['shuffled']:.1%} for the largest "
        f"class. Whatever they gain there is recognition alone: on new sites they score {ours['new_sites']:.1%} "
        f"and {forest['new_sites']:.1%}."
    )
    return said
