"""The scikit-learn estimators.

Each layer adds one job: `Calibrated` holds the state, `Answering` reads new rows, `CertifiedRules`
and `Evaluation` present the answers, `BaseConformal` fits and calibrates, and `Deciding` adds a
classifier's probabilities, rates and decision.
"""
