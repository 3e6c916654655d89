"""Calibrated probabilities on real tables, and the power of certified cut-offs beside MAPIE's."""

import numpy as np
from mapie.risk_control import BinaryClassificationController
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from benchmarks.accuracy.conformal import tables
from benchmarks.printing import print_header, print_row
from stumpworks import RuleTreeClassifier
from stumpworks_conformal import ConformalClassifier

N_RUNS = 100
# The logit's slope and intercept, the calibration rows, and the precision that is asked for.
WORLDS = {
    "balanced, few rows": (2, 0, 200, 0.8),
    "balanced": (2, 0, 2000, 0.9),
    "rare class": (3, -6, 2000, 0.5),
    "weak signal": (0.9, -1, 250, 0.4),
}


def probabilities(folder):
    methods = {"The tree's": None, "By leaf": "leaf", "Venn-Abers": "venn-abers"}
    print_header("Table", "Calibration rows", *methods)
    for name, splits in tables(folder, "classification"):
        found = []
        for train, held, (X, y) in splits:
            if train[1].nunique() != 2:
                break
            tree = RuleTreeClassifier(max_leaf_nodes=16, min_samples_leaf=5, shrinkage=10)
            tree.fit(*train)
            models = (ConformalClassifier(tree, probability=each) for each in methods.values())
            chances = [model.calibrate(*held).predict_proba(X)[:, 1] for model in models]
            hits = y == tree.classes_[1]
            found.append([(roc_auc_score(hits, p), brier_score_loss(hits, p)) for p in chances])
        if found:
            cells = (f"{auc:.3f} / {brier:.4f}" for auc, brier in np.mean(found, axis=0))
            print_row([name, f"{len(held[1]):,}", *cells])


def _draw(rng, n_rows, slope, intercept):
    X = rng.normal(size=(n_rows, 3))
    chance = expit(slope * (X[:, 0] + X[:, 1] / 2) + intercept)
    return X, (rng.random(n_rows) < chance).astype(int), chance


def _cutoffs(estimator, held, risk, level):
    """Return our cut-off and MAPIE's. One that is refused flags nothing."""
    theirs = BinaryClassificationController(estimator.predict_proba, risk, level, 0.95)
    theirs = theirs.calibrate(*held).best_predict_param
    try:
        model = ConformalClassifier(estimator, **{f"min_{risk}": level}).calibrate(*held)
        ours = model.decision_.cutoff
    except ValueError:
        ours = np.inf
    return ours, np.inf if theirs is None else theirs


def _outcome(flagged, chance, risk, level):
    """Return the measure that was left free, and whether the certified one is too low."""
    if not flagged.any():
        return 0, False
    recall, precision = chance[flagged].sum() / chance.sum(), chance[flagged].mean()
    return (precision, recall < level) if risk == "recall" else (recall, precision < level)


def power():
    estimators = {
        "logistic": LogisticRegression(),
        "weighted logistic": LogisticRegression(class_weight={1: 8}),
        "tree": RuleTreeClassifier(max_leaf_nodes=16, min_samples_leaf=10),
    }
    asked = "Precision at a certified recall", "Recall at a certified precision"
    print_header("World", "Estimator", *(text for each in asked for text in (each, "False")))
    for name, (*logit, n_held, precision) in WORLDS.items():
        rng = np.random.default_rng(0)
        X, _, chance = _draw(rng, 20_000, *logit)
        for kind, estimator in estimators.items():
            found = {"recall": [], "precision": []}
            for _ in range(N_RUNS):
                estimator.fit(*_draw(rng, 3 * n_held, *logit)[:2])
                held, scores = _draw(rng, n_held, *logit)[:2], estimator.predict_proba(X)[:, 1]
                for risk, level in ("recall", 0.8), ("precision", precision):
                    cutoffs = _cutoffs(estimator, held, risk, level)
                    found[risk].append(
                        [_outcome(scores >= t, chance, risk, level) for t in cutoffs]
                    )
            means = (np.mean(runs, axis=0).T for runs in found.values())
            cells = (
                text
                for free, false in means
                for text in ("{:.2f} / {:.2f}".format(*free), f"{false[0]:.1%}")
            )
            print_row([name, kind, *cells])


def main(folder):
    probabilities(folder)
    power()
