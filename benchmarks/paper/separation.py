"""Figure 2's raw material: how well a network's embeddings keep the operations apart."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestNeighbors

from .cells import Cell

SAMPLE = 100  # cases of each operation, so that the rare ones can be seen and count alike


def map_path(folder: Path, cell: Cell) -> Path:
    return folder / "paper-maps" / f"{cell.key.replace(',', '').replace(' ', '-').lower()}.csv"


def measure_separation(embeddings: NDArray, operations: NDArray, path: Path) -> dict[str, float]:
    """Score a sample of the embeddings as they are, and save its t-SNE at `path`."""
    sample = pd.DataFrame({"operation": operations}).sample(frac=1, random_state=0).groupby("operation").head(SAMPLE)
    embeddings, operations = embeddings[sample.index], operations[sample.index]
    points = TSNE(perplexity=min(30, len(sample) - 1), random_state=0).fit_transform(embeddings)
    path.parent.mkdir(exist_ok=True)
    sample.assign(x=points[:, 0], y=points[:, 1]).to_csv(path, index=False, float_format="%.1f")
    nearest = NearestNeighbors(n_neighbors=1).fit(embeddings).kneighbors(return_distance=False)[:, 0]
    return {
        "nearest_neighbour_accuracy": float(np.mean(operations[nearest] == operations)),
        "silhouette": float(silhouette_score(embeddings, operations)),
    }
