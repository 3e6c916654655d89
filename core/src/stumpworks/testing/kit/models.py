"""Checks of any model, on a case."""

import pickle
import random
from copy import deepcopy

import joblib
import numpy as np

from stumpworks.data.modalities import Modalities
from stumpworks.data.rows import take_rows
from stumpworks.io.cleanup import scratch_folder
from stumpworks.io.reading import load
from stumpworks.testing.cases import ReferenceCase
from stumpworks.testing.check import CheckFailedError, require
from stumpworks.testing.comparing import by_row, model_difference, output_difference, parts_of
from stumpworks.testing.kit.formats import check_exporters
from stumpworks.testing.reference.files import encode_inputs


def check_determinism(case: ReferenceCase) -> None:
    """Check that two fits give the same model, and leave the global generators alone."""
    # One draw from each, or reseeding one to the state that it already has would pass unseen.
    random.random(), np.random.random()  # noqa: NPY002
    generators = _global_generators()
    first, second = case.fit_model(), case.fit_model()
    advice = (
        "Take a random_state parameter that defaults to None, draw only from "
        "np.random.default_rng(self.random_state), and keep nothing between fits."
    )
    require(_global_generators() == generators, f"Fitting used a global generator. {advice}")
    difference = model_difference(first, second, 0) or output_difference(
        case.outputs(first), case.outputs(second), 0
    )
    require(not difference, f"Two fits with one seed differ: {difference}. {advice}")


def check_inputs_unchanged(case: ReferenceCase) -> None:
    """Check that fitting and predicting leave the caller's data as it was."""
    copy = deepcopy(case)
    copy.outputs(copy.fit_model())
    require(
        encode_inputs(copy) == encode_inputs(case),
        "Fitting or predicting changed the caller's data. Work on a copy.",
    )


def check_batching(case: ReferenceCase) -> None:
    """Check that a row's results depend neither on the other rows nor on their order."""
    model = case.fit_model()
    whole = {name: by_row(result) for name, result in case.outputs(model).items()}
    order = np.random.default_rng(0).permutation(len(case.queries))
    for rows in (order, order[::2], *order[:8, None]):
        X = case.queries
        batch = case.outputs(model, X[rows] if isinstance(X, Modalities) else take_rows(X, rows))
        difference = output_difference({name: whole[name][rows] for name in whole}, batch)
        require(
            not difference,
            f"In a batch of {len(rows)} shuffled rows, {difference}. Compute each row's result "
            "from that row alone: learn means, scales and random draws in fit.",
        )


def check_save_and_load(case: ReferenceCase) -> None:
    """Check that a saved model is the same model, with the same rules."""
    model = case.fit_model()
    with scratch_folder() as folder:
        model.save(path := folder / "model.json")
        loaded = load(path, trusted={type(part) for part in parts_of(model)})
    difference = output_difference(case.outputs(model), case.outputs(loaded), 0)
    difference = difference or model_difference(model, loaded, 0)
    if hasattr(model, "format_rules") and model.format_rules() != loaded.format_rules():
        difference = difference or "the rules read differently"
    require(
        not difference,
        f"After save and load, {difference}. Return all that fit learns from get_state, unrounded, "
        "and restore it in set_state.",
    )


def check_pickle(case: ReferenceCase) -> None:
    """Check that a fitted model can be sent to another process."""
    model = case.fit_model()
    advice = "Define classes at the top of a module, and keep no lambda or open resource in them."
    try:
        copy = pickle.loads(pickle.dumps(model))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise CheckFailedError(f"The model cannot be pickled: {error}. {advice}") from error
    difference = output_difference(case.outputs(model), case.outputs(copy), 0)
    require(not difference, f"After pickling, {difference}. Keep all state on the instance.")


def _global_generators() -> str:
    return joblib.hash((random.getstate(), np.random.get_state()))  # noqa: NPY002


CHECKS = (
    check_determinism,
    check_inputs_unchanged,
    check_batching,
    check_save_and_load,
    check_pickle,
    check_exporters,
)
