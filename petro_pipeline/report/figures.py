"""The paper's Figures 2 to 9, and ours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter
from sklearn.decomposition import PCA

from petro_pipeline.evaluation.metrics import METRICS
from petro_pipeline.labels.classes import Classes, class_names
from petro_pipeline.labels.standardizing import records_of
from petro_pipeline.report.drawing import BAD, GOOD, PROTOCOLS, Gallery, shades
from petro_pipeline.siting.schemes import hidden_by_cell

CURVES = {
    "figure_4_elbow": ("Figure 4. The elbow", "wss", "Within-cluster sum of squares"),
    "figure_5_silhouette": ("Figure 5. Silhouette", "silhouette", "Silhouette (higher is better)"),
    "figure_6_davies_bouldin": ("Figure 6. Davies-Bouldin", "davies_bouldin", "Index (lower is better)"),
}


def clusters(gallery: Gallery, fitted: Classes, station_days: pd.DataFrame, public: pd.Series) -> None:
    records = records_of(station_days)
    points, classes, shown = (
        fitted.space.place(records),
        fitted.assign(records),
        records["station_id"].isin(public).to_numpy(),
    )
    pca = PCA(2, svd_solver="full").fit(padded := np.column_stack([points, np.zeros(len(points))]))
    flat, names = pca.transform(padded), class_names(len(fitted.centroids))
    with gallery.figure("figure_2_clusters", "Figure 2. The classes, by PCA") as figure:
        axes = figure.subplots()
        for number in np.unique(classes):
            x, y = flat[(classes == number) & shown].T
            axes.scatter(
                x,
                y,
                s=7,
                alpha=0.5,
                lw=0,
                color=shades(len(names), 0.15)[-number],
                label=f"{number}: {names[number]}",
                rasterized=True,
            )
        first, second = pca.explained_variance_ratio_
        axes.set(xlabel=f"First component ({first:.0%} of variance)", ylabel=f"Second ({second:.0%})")
        figure.legend(markerscale=3, loc="outside right center")


def class_sizes(gallery: Gallery, summary: pd.DataFrame) -> None:
    with gallery.figure("figure_3_class_sizes", "Figure 3. Records in each class") as figure:
        axes = figure.subplots()
        labels = [f"{number}\n" + name.replace(" ", "\n") for number, name in class_names(len(summary)).items()]
        bars = axes.bar(labels, summary["size"], color=shades(len(summary), 0.15)[::-1])
        axes.bar_label(bars, fmt="{:,.0f}")
        axes.set(ylabel="Records")


def curves(gallery: Gallery, diagnostics: pd.DataFrame, k: int | None) -> None:
    for name, (title, column, label) in CURVES.items():
        with gallery.figure(name, title, 4.2, 3.2) as figure:
            axes = figure.subplots()
            axes.plot(diagnostics["k"], diagnostics[column], "o-", color=GOOD)
            if k:
                axes.axvline(k, color="#999", ls=":")
            axes.set(xlabel="K (the dotted one is used)" if k else "K", ylabel=label, xticks=diagnostics["k"])


def _intervals(axes: Any, scores: pd.DataFrame, key: str, order: Sequence[str], column: str) -> None:
    for shift, (protocol, (label, colour)) in zip((-0.15, 0.15), PROTOCOLS.items(), strict=True):
        rows, y = (
            scores[scores["protocol"] == protocol].set_index(key).loc[list(order)],
            np.arange(len(order)) + shift,
        )
        axes.hlines(y, rows[f"{column}_low"], rows[f"{column}_high"], color=colour, lw=1.5)
        axes.plot(rows[column], y, "o", color=colour, ms=5, label=label)
    axes.set_yticks(range(len(order)), [name.replace("+", " +\n") for name in order])
    axes.set_ylim(len(order) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=2))
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid(axis="x")


def comparison(
    gallery: Gallery, name: str, title: str, scores: pd.DataFrame, key: str, columns: dict[str, str]
) -> None:
    """A row for each value of `key`, best on new sites first, and a panel for each of `columns`."""
    if scores.empty:
        with gallery.figure(name, title, 9, 1.2) as figure:
            figure.text(0.01, 0.3, "This study has a single regional feature, so there is no pair.")
        return
    order = scores[scores["protocol"] == "new_sites"].sort_values("accuracy", ascending=False)[key].tolist()
    lines = sum(1 + 0.5 * name.count("+") for name in order)
    with gallery.figure(name, title, 10, 1.6 + 0.34 * lines) as figure:
        panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
        for axes, (column, label) in zip(panels, columns.items(), strict=True):
            _intervals(axes, scores, key, order, column)
            axes.set(xlabel=label)
            if column == "difference":
                axes.axvline(0, color="#555", lw=1)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _against(gallery: Gallery, name: str, title: str, scores: pd.DataFrame, key: str, baseline: str) -> None:
    panels = {"accuracy": "Accuracy, with 95% interval", "difference": f"Paired difference from {baseline}"}
    comparison(gallery, name, title, scores, key, panels)


def models(gallery: Gallery, scores: pd.DataFrame) -> None:
    _against(gallery, "models", "The models under both protocols", scores, "model", "trees")


def variants(gallery: Gallery, scores: pd.DataFrame) -> None:
    _against(
        gallery, "variants", "PETRoberta's variants, and the controls", scores, "variant", "this study's PETRoberta"
    )


def ablations(gallery: Gallery, ablation: pd.DataFrame, features: list[str]) -> None:
    size, columns = ablation["features"].str.count(r"\+") + 1, {metric: metric.title() for metric in METRICS}
    whole = size == len(features)
    named = ablation.assign(features=ablation["features"].mask(whole & (size > 1), "all features"))
    comparison(
        gallery,
        "figure_7_single_features",
        "Figure 7. Each feature alone",
        named[(size == 1) | whole],
        "features",
        columns,
    )
    if len(features) > 4:
        absent = named["features"].map(lambda kept: f"all but {min(set(features) - set(kept.split('+')))}")
        named, title = (
            named.assign(features=absent.mask(whole, "all features")),
            "Figure 8. Each feature left out",
        )
    else:
        title = "Figure 8. Features in pairs"
    comparison(gallery, "figure_8_feature_pairs", title, named[size > 1], "features", columns)


def confusions(gallery: Gallery, predictions: pd.DataFrame, best: dict[str, list[str]], k: int) -> None:
    with gallery.figure(
        "figure_9_confusion", "Figure 9. Of the paper's nine models, the four with the best F1", 10, 5.8
    ) as figure:
        for panels, (protocol, (label, _)) in zip(figure.subplots(2, 4), PROTOCOLS.items(), strict=True):
            for axes, model in zip(panels, best[protocol], strict=True):
                rows = predictions[(predictions["model"] == model) & (predictions["protocol"] == protocol)]
                counts = np.zeros((k, k), int)
                np.add.at(counts, (rows["class"] - 1, rows["predicted"] - 1), 1)
                shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
                axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, extent=(0.5, k + 0.5, k + 0.5, 0.5))
                for (true, given), count in np.ndenumerate(counts):
                    colour = "white" if shares[true, given] > 0.55 else "black"
                    axes.text(
                        given + 1,
                        true + 1,
                        count,
                        ha="center",
                        va="center",
                        color=colour,
                        size=min(9, 40 / k),
                    )
                axes.set(
                    title=f"{model}\n{label.lower()}",
                    xticks=range(1, k + 1),
                    yticks=range(1, k + 1),
                    xlabel="Predicted",
                )
            panels[0].set(ylabel="True class")


def hidden_stations(gallery: Gallery, holdout: pd.DataFrame, public: pd.Series, unit: str) -> None:
    hidden = hidden_by_cell(holdout[holdout["station_id"].isin(public)])
    with gallery.figure("hidden_stations", "Each station, estimated while hidden", 5.4, 4.4) as figure:
        axes = figure.subplots()
        inside = hidden["actual"].between(hidden["demand_low"], hidden["demand_high"])
        for rows, colour, label in (
            (inside, GOOD, "Inside its 80% range"),
            (~inside, BAD, "Outside"),
        ):
            axes.scatter(
                hidden["demand"][rows],
                hidden["actual"][rows],
                s=14,
                alpha=0.6,
                lw=0,
                color=colour,
                label=label,
                rasterized=True,
            )
        if len(hidden) and (hidden[["demand", "actual"]] > 0).all(axis=None):
            axes.set(xscale="log", yscale="log")
            for axis, values in ((axes.xaxis, hidden["demand"]), (axes.yaxis, hidden["actual"])):
                if 8 * values.min() <= values.max() < 300 * values.min():
                    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
                axis.set_minor_formatter(
                    StrMethodFormatter("{x:,.10g}") if values.max() < 8 * values.min() else NullFormatter()
                )
        ends = [hidden["demand"].min(), hidden["demand"].max()]
        axes.plot(ends, ends, color="#555", lw=1, label="A perfect estimate")
        axes.set(xlabel=f"Estimate, {unit}", ylabel=f"Real demand, {unit}")
        figure.legend(loc="outside lower center", ncols=3, fontsize=9, columnspacing=1, handletextpad=0.3)
