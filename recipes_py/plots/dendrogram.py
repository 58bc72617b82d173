"""The picture of a hierarchical clustering."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from recipes_py.plots.style import GREY, PALETTE, canvas, colours, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def dendrogram_plot(
    merges: Any,
    method: str,
    names: Sequence[object] | None,
    clusters: Any,
    height: float | None,
    ax: Axes | None,
) -> Figure:
    """A linkage matrix's tree, with its leaves' `names` and `clusters` and the cut, where given."""
    from matplotlib.collections import LineCollection
    from matplotlib.lines import Line2D
    from scipy.cluster.hierarchy import leaves_list

    # SciPy's own drawing recurses, and single linkage makes trees too deep for that.
    order = leaves_list(merges)
    places = np.argsort(order).tolist()
    tops = [0.0] * len(order) + merges[:, 2].tolist()
    owners = [-1] * len(order) if clusters is None else clusters.tolist()
    links = []
    for (a, b), top in zip(merges[:, :2].astype(int).tolist(), tops[len(order) :], strict=True):
        links.append(
            [(places[a], tops[a]), (places[a], top), (places[b], top), (places[b], tops[b])]
        )
        places.append((places[a] + places[b]) / 2)
        owners.append(owners[a] if owners[a] == owners[b] else -1)
    count = max(owners) + 1
    shades = [*colours(count), GREY]
    figure, (axes,) = canvas(ax=ax, size=(8.0, 4.4))
    own_shades = [shades[owner] for owner in owners[len(order) :]]
    axes.add_collection(LineCollection(links, colors=own_shades, linewidths=1))
    if count:
        # A cluster of one row has no link of its own to show its colour.
        leaf_shades = [shades[owners[leaf]] for leaf in order]
        axes.scatter(range(len(order)), [0] * len(order), 12, leaf_shades, lw=0, clip_on=False)
    if height is not None:
        axes.axhline(height, color=GREY, linestyle="--", linewidth=0.8)
    if 0 < count <= len(PALETTE):
        keys = [Line2D([], [], color=shades[at], label=f"Cluster_{at + 1}") for at in range(count)]
        axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ticks = [] if names is None else [literal(names[leaf]) for leaf in order]
    axes.set_xticks(range(len(ticks)), ticks, rotation=90, fontsize=7)
    axes.grid(False, axis="x")
    margin = max(1, len(order) / 50)
    axes.set(xlim=(-margin, len(order) - 1 + margin), ylim=(0, 1.05 * max(*tops, height or 0) or 1))
    axes.set(xlabel="Rows", ylabel=f"Height, by {method} linkage")
    return figure
