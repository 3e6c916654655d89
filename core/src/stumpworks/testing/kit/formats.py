"""Checks of exporters and readers."""

import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from stumpworks.base.formats import BaseExporter
from stumpworks.components.tasks import BUILTIN_TASKS
from stumpworks.constants import DATA_TYPE_TABULAR, DATA_TYPE_TS
from stumpworks.data.inputs import gather_inputs
from stumpworks.data.rows import is_frame
from stumpworks.errors import MissingOptionalDependencyError
from stumpworks.io.cleanup import scratch_folder
from stumpworks.io.digest import model_digest
from stumpworks.plugins.records import Registration
from stumpworks.plugins.registry import list_registered
from stumpworks.testing.cases import ReferenceCase, tree_for
from stumpworks.testing.check import CheckFailedError, require
from stumpworks.testing.comparing import output_difference
from stumpworks.testing.samples import offered_data

_AWKWARD_LEVELS = np.array(["it's", 'a "b" \\', "*/ <i>&é"], object)


def check_export(registration: Registration) -> None:
    """Check that an export is text or bytes, which depend on the model and on nothing else."""
    for tree, _ in _fitted_trees(registration):
        digest, content = model_digest(tree), registration.make().export(tree)
        require(isinstance(content, str | bytes), "export must return text or bytes.")
        require(model_digest(tree) == digest, "export changed the model. Work on a copy.")
        require(
            registration.make().export(tree) == content,
            "Two exports of one model differ. Write no time, address or random name.",
        )


def check_predictions(registration: Registration) -> None:
    """Check that an export that can be run predicts as the model does."""
    for tree, X in _fitted_trees(registration):
        exporter = registration.make()
        _compare(registration, exporter, exporter.export(tree), tree, X)


def check_exporters(case: ReferenceCase) -> None:
    """Check that each installed exporter that can be run agrees with a model, or refuses it."""
    model = case.fit_model()
    if _table(model, case.queries) is None:
        return
    for each in list_registered("exporter"):
        if each.load().run is not BaseExporter.run:
            exporter = each.make()
            try:
                content = exporter.export(model)
            except (ValueError, MissingOptionalDependencyError):
                continue
            _compare(each, exporter, content, model, case.queries)


def check_sample(registration: Registration) -> None:
    """Check that a reader finds in the offer's sample file what the offer says is there."""
    path, expected = _sample(registration)
    require(
        path.name.lower().endswith(registration.offer.extensions),
        f"{path.name} has none of the offer's extensions.",
    )
    reader = registration.make()
    for _ in range(2):  # The commands may open a file twice.
        np.testing.assert_equal(_read(reader, path), expected, f"{path.name} is read wrongly.")


def check_damaged_file(registration: Registration) -> None:
    """Check that a damaged file is read as far as it goes, or is refused with a ValueError."""
    path, _ = _sample(registration)
    content = path.read_bytes()
    with scratch_folder() as folder:
        for damaged in b"", content[: len(content) // 2], bytes(range(256)):
            (folder / path.name).write_bytes(damaged)
            try:
                with suppress(ValueError):
                    _read(registration.make(), folder / path.name)
            except Exception as error:
                raise CheckFailedError(
                    f"A damaged file raises {type(error).__name__}. Raise a ValueError that names "
                    "the file, which the commands print without a traceback."
                ) from error


def _fitted_trees(registration: Registration) -> Iterator[tuple[Any, Any]]:
    """Yield a tree for each task, with its rows. The kit's own have levels and missing values."""
    offer = registration.offer
    for task in filter(BUILTIN_TASKS.__contains__, offer.tasks):
        X, y = offered_data(offer, task)
        if offer.data is None:
            X = np.column_stack([X, _AWKWARD_LEVELS[np.digitize(y, [0.5, 1.5])]])
            X[::5, 1] = X[::3, -1] = None
        yield tree_for(task, max_leaf_nodes=8).fit(X, y), X


def _compare(each: Registration, exporter: Any, content: Any, model: Any, X: Any) -> None:
    found = exporter.run(content, _table(model, X))
    if found is None:
        return
    expected = np.asarray(model.predict(X))
    names = [name for name in found if name.startswith("prediction")]
    predictions = np.column_stack([found[name] for name in names]).reshape(expected.shape)
    is_short = getattr(model, "estimator_", model).is_too_short(X)  # These need no prediction.
    expected, predictions = expected[~is_short], predictions[~is_short]
    difference = output_difference(
        {"predict": expected}, {"predict": predictions.astype(expected.dtype)}
    )
    require(not difference, f"In the export of {each.id}, {difference}.")


def _table(model: Any, X: Any) -> dict[str, list[Any]] | None:
    """Return rows as `BaseExporter.run` takes them; None unless they are a table or series."""
    schema = getattr(getattr(model, "estimator_", model), "schema_", None)
    if schema is None or not schema.shapes.keys() <= {DATA_TYPE_TABULAR, DATA_TYPE_TS}:
        return None
    inputs, table = gather_inputs(X, {}, schema.bare_type), {}
    if (rows := inputs.get(DATA_TYPE_TABULAR)) is not None:
        if not is_frame(rows) and not isinstance(rows, np.ndarray):
            return None
        names = schema.names
        cells = _columns(rows) if is_frame(rows) else dict(zip(names, rows.T.tolist(), strict=True))
        table = {name: [x if x == x else None for x in cells[name]] for name in names}
    if DATA_TYPE_TS in inputs:
        channels = schema.encode(inputs, type(model).__name__)[DATA_TYPE_TS].transpose(1, 0, 2)
        table |= {schema.series.channel_name(k): x.tolist() for k, x in enumerate(channels)}
    return table


def _columns(batch: Any) -> dict[str, list[Any]]:
    if is_frame(batch):
        return nw.from_native(batch, eager_only=True).to_dict(as_series=False)
    return {name: list(values) for name, values in batch.items()}


def _sample(registration: Registration) -> Any:
    data = registration.offer.data
    require(data, "Give the offer `data`: a function that returns a sample file and its content.")
    return pkgutil.resolve_name(str(data))()


def _read(reader: Any, path: Any) -> Any:
    content = reader.read(path)
    if reader.data_type != DATA_TYPE_TABULAR:
        return content
    table: dict[str, list[Any]] = {}
    for batch in map(_columns, content):
        require(not table or list(batch) == list(table), "Every batch must have the same columns.")
        for name, values in batch.items():
            table.setdefault(name, []).extend(values)
    return table


CHECKS = {
    "exporter": (check_export, check_predictions),
    "reader": (check_sample, check_damaged_file),
}
