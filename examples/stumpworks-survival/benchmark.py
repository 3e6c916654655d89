"""Compare held-out concordance with scikit-survival's tree of as many leaves, on its own data."""

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit
from sksurv import datasets
from sksurv.tree import SurvivalTree as PeerTree

from stumpworks_survival.tree import SurvivalTree

NAMES = "aids", "breast_cancer", "flchain", "gbsg2", "veterans_lung_cancer", "whas500"
SIZES = 4, 8
N_SPLITS = 20


def compare(name: str, leaves: int) -> np.ndarray:
    """Return our concordance and the peer's, for each split of one data set."""
    X, y = getattr(datasets, f"load_{name}")()
    X = X.drop(columns="chapter", errors="ignore")  # flchain's cause of death gives away the event.
    encoded = pd.get_dummies(X, dtype=float)
    splits = StratifiedShuffleSplit(N_SPLITS, test_size=0.3, random_state=1)
    scores = []
    for train, test in splits.split(X, y[y.dtype.names[0]]):
        ours = SurvivalTree(max_leaf_nodes=leaves, significance=None).fit(X.iloc[train], y[train])
        peer = PeerTree(max_leaf_nodes=ours.get_n_leaves(), min_samples_leaf=20, random_state=0)
        peer.fit(encoded.iloc[train], y[train])
        scores.append([ours.score(X.iloc[test], y[test]), peer.score(encoded.iloc[test], y[test])])
    return np.array(scores).T


if __name__ == "__main__":
    print("| Data | Leaves | Ours | scikit-survival | Difference (s.e.) |\n|---|---|---|---|---|")
    for name in NAMES:
        for leaves in SIZES:
            ours, peer = compare(name, leaves)
            error = np.std(ours - peer, ddof=1) / np.sqrt(N_SPLITS)
            cells = f"{ours.mean():.3f} | {peer.mean():.3f} | {np.mean(ours - peer):+.3f}"
            print(f"| {name} | {leaves} | {cells} ({error:.3f}) |", flush=True)
