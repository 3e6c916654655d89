"""The scikit-learn estimators.

Each layer adds one job: `Calibrated` holds the state, `Answering` reads new rows, `CertifiedRules`
and `Evaluation` present the answers, and `BaseConformal` fits and calibrates.
"""
