"""Pictures of training, searches, clusters and attention.

All but `highlight` need the extra ``plot``, draw on ``ax`` or on a new figure, and
return the axes. Users' words are never read as Matplotlib's math text. ``vectors`` and
``stop_words`` are as in `sklattn.cluster`.
"""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np

from sklattn import cluster as _cluster
from sklattn._clustering.collection import Collection
from sklattn._clustering.n_clusters import count_distinct
from sklattn._pipelines import NOISE, all_steps
from sklattn._reports.comparison import table as _comparison
from sklattn._reports.comparison.candidates import value_as_text
from sklattn._reports.comparison.effects import effects as _effects
from sklattn._reports.highlight import Highlight, highlight
from sklattn._reports.layout import lay_out, middle
from sklattn._text.written_words import attention_steps

__all__ = ["Highlight", "alignment", "compare", "effects", "highlight", "loss_curves"]
__all__ += ["cluster_map", "cluster_spread", "word_clouds"]

_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def _new_axes(*grid: int, size: tuple[float, float]) -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need sklattn's extra 'plot'.") from error
    return pyplot.subplots(*grid, figsize=size, layout="constrained")[1]


def _shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def _name(cluster: int) -> str:
    return "noise" if cluster == NOISE else f"cluster {cluster}"


def _history(model: Any) -> Any:
    trained = [step for step in all_steps(model) if hasattr(step, "history_")]
    if not trained:
        raise ValueError("Expected a fitted attention estimator, or a pipeline with one as a step.")
    return trained[0].history_.query("phase == 'train'")


def loss_curves(models: Any, *, ax: Any = None) -> Any:
    """Plot the loss by epoch of one fitted estimator, a list of them or a dict by name.

    It shows the phase "train", which is the one with a validation loss.
    """
    if not isinstance(models, Mapping):
        listed = models if isinstance(models, list | tuple) else [models]
        models = {f"model {i}" if len(listed) > 1 else "": m for i, m in enumerate(listed, 1)}
    ax = ax or _new_axes(size=(6.5, 4))
    for name, model in models.items():
        history = _history(model)
        epochs = np.arange(1, len(history) + 1)
        (line,) = ax.plot(epochs, history["loss"], "--.", label=f"{name} training".strip())
        if history["val_loss"].notna().any():
            label = f"{name} validation".strip()
            ax.plot(epochs, history["val_loss"], "-o", color=line.get_color(), label=label)
    ax.set(xlabel="epoch", ylabel="loss")
    ax.xaxis.get_major_locator().set_params(integer=True)
    for text in ax.legend().get_texts():
        text.set(**_LITERAL)
    return ax


def compare(
    search: Any, *, metric: Any = None, confidence: float = 0.95, top: int = 30, ax: Any = None
) -> Any:
    """Draw the `top` candidates of `sklattn.inspection.compare`, and any that failed.

    Each bar is the interval of a candidate's gap, so it is tied if the bar reaches the best's line.
    """
    table = _comparison.compare(search, metric=metric, confidence=confidence)
    table = table.groupby("failed").head(top).reset_index(drop=True)
    ax = _intervals(table, "score", table["parameters"], search, metric, confidence, ax)
    for row in table.index[table["failed"]]:
        ax.text(0.01, row, "failed", color="C3", va="center", transform=ax.get_yaxis_transform())
    seconds = ax.secondary_yaxis("right")
    seconds.set_yticks(table.index, [f"{own:,.1f} s" for own in table["fit_seconds"]])
    seconds.set_ylabel("time to fit")
    return ax


def effects(search: Any, *, metric: Any = None, confidence: float = 0.95, ax: Any = None) -> Any:
    """Draw `sklattn.inspection.effects`: how far each value is behind its parameter's best."""
    table = _effects(search, metric=metric, confidence=confidence)
    names = [f"{name}={value_as_text(value)}" for name, value in table.to_numpy()[:, :2]]
    table["change"] = -table["gap"]
    return _intervals(table, "change", names, search, metric, confidence, ax)


def _intervals(
    table: Any, x: str, names: Any, search: Any, metric: Any, confidence: float, ax: Any
) -> Any:
    names = [fill(name, 48) for name in names]
    n_lines = max((name.count("\n") for name in names), default=0) + 1
    ax = ax or _new_axes(size=(8.5, 1.3 + (0.14 + 0.17 * n_lines) * len(table)))
    for is_tied, label, style in [(True, "best, or tied with it", "C0o"), (False, "beaten", "C7s")]:
        if len(own := table[table["tied"] == is_tied]):
            widths = own["gap_high"] - own["gap"]
            ax.errorbar(own[x], own.index, xerr=widths, fmt=style, capsize=3, label=label)
    if table[x].notna().any():
        ax.axvline(table[x].max(), color="C0", linestyle="--", linewidth=0.8)
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    ax.set_yticks(table.index, names, **_LITERAL)
    name = search.scoring if isinstance(search.scoring, str) else None
    name = "change in " * (x == "change") + (name or _comparison.chosen_metric(search, metric))
    ax.set_xlabel(f"{name}, with the {100 * confidence:g}% interval of the gap", **_LITERAL)
    ax.set(ylim=(len(table) - 0.4, -0.6))
    return ax


def word_clouds(
    pipeline: Any,
    X: Any,
    *,
    n_words: int = 40,
    font_path: str | None = None,
    vectors: Any = None,
    stop_words: Any = None,
    ax: Any = None,
) -> np.ndarray:
    """Draw each cluster's distinctive words, and return an array of axes, one per cluster.

    `ax` is an array of at least as many axes. For a script that the built-in font
    lacks, such as Chinese, give a `font_path`.
    """
    collection = Collection.of(pipeline, X, vectors, stop_words)
    found, words = collection.found, collection.keywords(n_words)
    n_centres = np.shape(getattr(found.clusterer, "cluster_centers_", ()))[0]
    clusters = np.union1d(found.clusters, np.arange(n_centres))
    n_clusters = len(clusters)
    if ax is None:
        columns = min(n_clusters, 4)
        rows = -(-n_clusters // columns)
        ax = _new_axes(rows, columns, size=(3.4 * columns, 2.5 * rows))
    axes = np.ravel(ax)
    if len(axes) < n_clusters:
        raise ValueError(f"ax holds {len(axes)} axes, but there are {n_clusters} clusters.")

    from wordcloud import WordCloud

    for panel in axes:
        panel.set_axis_off()
    for number, panel in zip(clusters, axes, strict=False):
        panel.set_title(_name(number))
        own = words[words["cluster"] == number]
        if len(own):
            colours = {"background_color": "white", "colormap": "Dark2"}
            cloud = WordCloud(font_path, 480, 320, random_state=0, **colours)
            sizes = dict(zip(own["word"], np.sqrt(own["score"]), strict=True))
            picture = cloud.generate_from_frequencies(sizes).to_array()
            panel.imshow(picture, interpolation="bilinear")
    return axes[:n_clusters]


def cluster_map(
    pipeline: Any,
    X: Any,
    *,
    n_words: int = 3,
    max_points: int = 2000,
    vectors: Any = None,
    stop_words: Any = None,
    ax: Any = None,
) -> Any:
    """Draw a t-SNE map of a sample of the rows, with each cluster's name of `n_words` phrases."""
    if min(np.shape(X)[0] if hasattr(X, "shape") else len(X), max_points) < 2:
        raise ValueError("A map needs at least two rows, as it shows how they lie to each other.")
    collection = Collection.of(pipeline, X, vectors, stop_words)
    vectors, clusters = collection.found.vectors, collection.found.clusters
    names = collection.namer.of_clusters(n_words)
    rows = np.random.default_rng(0).permutation(len(clusters))[:max_points]
    if count_distinct(vectors[rows]) < 2:
        raise ValueError("All rows have the same vector, so there is nothing to map.")
    points = lay_out(vectors[rows])
    ax = ax or _new_axes(size=(9, 7))
    for number in np.unique(clusters[rows]):
        own = points[clusters[rows] == number]
        if number == NOISE:
            ax.scatter(*own.T, s=4, color="lightgrey", linewidths=0, label="noise")
            ax.legend()
            continue
        colour = ax.scatter(*own.T, s=8, alpha=0.7, linewidths=0).get_facecolor()[0]
        label = f"{number}: {names[number].name}"
        box = {"facecolor": "white", "edgecolor": colour, "alpha": 0.85, "boxstyle": "round"}
        style = _LITERAL | {"ha": "center", "va": "center", "color": "black", "size": 9}
        ax.text(*middle(own), label, bbox=box, **style)
    ax.set(xticks=[], yticks=[])
    return ax


def cluster_spread(
    pipeline: Any, X: Any, values: Any, *, top: int = 20, vectors: Any = None, ax: Any = None
) -> Any:
    """Draw how many clusters each of the `top` commonest `values` spans, beside chance."""
    table = _cluster.spread(pipeline, X, values, vectors=vectors).head(top)
    ax = ax or _new_axes(size=(8, 1.5 + 0.28 * len(table)))
    indices = np.arange(len(table))
    ax.barh(indices, table["n_clusters"], label="observed")
    ax.plot(table["expected_clusters"], indices, "D", color="C1", label="by chance")
    names = [f"{_shorten(v, 40)} ({n})" for v, n in table[["value", "n_rows"]].to_numpy()]
    ax.set_yticks(indices, names, **_LITERAL)
    ax.set(xlabel="clusters spanned", ylim=(max(len(table), 1) - 0.4, -0.6))
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def alignment(
    generator: Any, text: Any, title: str | None = None, *, max_words: int = 40, ax: Any = None
) -> Any:
    """Draw a heat map of an answer's words or characters against those of its source.

    `text` is a string or a table of one row; `title` defaults to the predicted one. A
    long source shows its `max_words` most attended words, with a line at each gap.
    """
    text_step = attention_steps(generator, [text] if isinstance(text, str) else text)[0]
    read = text_step.step.explain(text_step.X, title and [title])
    if read["row"].nunique() != 1:
        raise ValueError("alignment draws one text, which must have an answer that is not empty.")
    steps = read.groupby("step")
    weights = read["weight"].to_numpy().reshape(steps.ngroups, -1)
    kept = np.sort(np.argsort(-weights.max(axis=0), kind="stable")[:max_words])
    ax = ax or _new_axes(size=(3.5 + 0.24 * len(kept), 2.2 + 0.28 * len(weights)))
    image = ax.imshow(weights[:, kept], cmap="Oranges", vmin=0, aspect="auto")
    tokens = read["token"].iloc[kept]
    ax.set_xticks(range(len(kept)), [_shorten(t, 18) for t in tokens], rotation=90, **_LITERAL)
    ax.set_yticks(range(len(weights)), steps["output_token"].first().tolist(), **_LITERAL)
    for gap in np.flatnonzero(np.diff(kept) > 1):
        ax.axvline(gap + 0.5, color="grey", linewidth=0.6)
    ax.set(xlabel=f"source ({len(kept)} of {weights.shape[1]} tokens)", ylabel="answer")
    ax.figure.colorbar(image, ax=ax, label="attention", pad=0.01)
    return ax
