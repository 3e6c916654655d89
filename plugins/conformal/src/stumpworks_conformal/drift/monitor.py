"""The monitor: every check of a model, from run to run."""

import copy
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from stumpworks import Rule
from stumpworks.toolkit import (
    BaseRuleTree,
    SchemaModel,
    atomic_write,
    check_number,
    count_rows,
    model_digest,
)
from stumpworks_conformal.calibration.ranks import read_alpha
from stumpworks_conformal.drift.batches import Batch, read_batch
from stumpworks_conformal.drift.checks import share_risk
from stumpworks_conformal.drift.findings import (
    Finding,
    History,
    list_findings,
    stability_index,
    tabulate_history,
)
from stumpworks_conformal.drift.inputs import InputChecks
from stumpworks_conformal.drift.outcomes import OutcomeChecks
from stumpworks_conformal.drift.stream import Stream
from stumpworks_conformal.drift.tally import CLOCKS, DATE, NUMBER, RUN
from stumpworks_conformal.models.base import BaseConformal
from stumpworks_conformal.models.calibrated import SPLIT
from stumpworks_conformal.models.training import as_indexable, pick_rows
from stumpworks_conformal.trees.structure import apply_tree, final_step

_FORMAT, _VERSION = "stumpworks-monitor", 1
_MOST_RULES, _FEW_ENTITIES = 1024, 30
_CLOCKS = {DATE: "dates", NUMBER: "numbers as their time", RUN: "no time"}


class Monitor:
    """Tells when a model's inputs have shifted, or its promises have lapsed.

    The tests are e-processes, so one may look as often as one likes. If new rows are exchangeable
    with those of calibration, the probability that any test ever raises an alarm is at most
    ``false_alarm_rate``. An alarm stays raised: calibrate again, and start a new monitor.

    Parameters
    ----------
    model : fitted model
        A calibrated model, or a stumpworks tree or ensemble. It must not change afterwards.
    false_alarm_rate : float, default=0.05
        Over all tests and the monitor's whole life.

    Attributes
    ----------
    rules : list of Rule
        The model's rules; empty for an ensemble.
    not_watched : list of str
        What cannot be checked for this model, and why.
    n_runs : int
        The number of updates so far.
    clock : {"date", "number", "run"} or None
        What the times are; "run" if none were given.

    References
    ----------
    Shin, Ramdas and Rinaldo, "E-detectors: a nonparametric framework for sequential change
    detection", 2023.
    Vovk, "Conditional validity of inductive conformal predictors", 2012.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from stumpworks_conformal import ConformalRegressor
    >>> X, y = make_regression(6000, 3, noise=20, random_state=0)
    >>> monitor = Monitor(ConformalRegressor().fit(X[:4000], y[:4000]))
    >>> monitor.update(X[4000:5000], y[4000:5000]).alarm
    False
    >>> monitor.update(X[5000:], y[5000:] + 50).alarm
    True
    """

    def __init__(self, model: Any, false_alarm_rate: float = 0.05) -> None:
        model = getattr(model, "model_", model)  # The calibrated tree of a recipe or a stream.
        if not isinstance(model, BaseConformal | SchemaModel):
            raise TypeError(
                f"A {type(model).__name__} cannot be monitored. Calibrate it with "
                "ConformalClassifier or ConformalRegressor."
            )
        check_is_fitted(model)
        self.model, self._estimator = model, getattr(model, "estimator_", model)
        self.false_alarm_rate = float(read_alpha(false_alarm_rate, name="false_alarm_rate"))
        tree = final_step(self._estimator)
        has_rules = isinstance(tree, BaseRuleTree) and tree.follows_rules
        has_rules = has_rules and int(tree.tree_.is_leaf.sum()) <= _MOST_RULES
        self.rules: list[Rule] = model.list_rules() if has_rules else []
        self._inputs, self._outcomes = (
            InputChecks(model, self.rules),
            OutcomeChecks(model, self.rules),
        )
        no_rules = (
            f"Shares and outcomes by rule: the model is no tree of up to {_MOST_RULES:,} rules."
        )
        self.not_watched = [no_rules] * (not has_rules)
        self.not_watched += self._outcomes.not_watched + self._inputs.not_watched
        checks = share_risk([self._outcomes.checks, self._inputs.checks], self.false_alarm_rate)
        if not any(checks):
            raise ValueError("The model records nothing to compare new rows with. Calibrate it.")
        self._labelled = Stream(checks[0], self._outcomes.n_cells, by_period=False)
        self._all = Stream(checks[1], self._inputs.n_cells, by_period=True)
        self.n_runs = 0
        self.clock: str | None = None
        self._by_entity: bool | None = None

    def update(self, X: Any, y: Any = None, *, time: Any = None, cv_groups: Any = None) -> Self:
        """Count new rows, and run the tests. Their order plays no part.

        Parameters
        ----------
        X : frame or array
            The rows. Copies count once, and so do rows that an earlier update had.
        y : array-like, optional
            Their targets, which may be missing. A row may come again once its target is known,
            but only its first target counts.
        time : array-like, optional
            Each row's date or number in time, by which the rows are tested and drawn.
        cv_groups : array-like, optional
            Each row's entity, of whose rows one a month counts. A model that was calibrated by
            entity needs them, or False to say that each row is of another one.
        """
        return self.update_batches([Batch(X, y, time, cv_groups)])

    def update_batches(self, batches: Iterable[tuple[Any, ...]]) -> Self:
        """Make one `update` of rows that come in batches, in bounded memory.

        Each batch is ``(X, y, time, cv_groups)``, or the start of that. The tests run after the
        last one, so sorted rows raise no false alarm. If a batch fails, none is counted.
        """
        run = copy.copy(self)
        run._labelled, run._all = copy.deepcopy(self._streams)
        run.n_runs += 1
        for stream in run._streams:
            stream.begin()
        for batch in batches:
            run._add(Batch(*batch))
        for stream in run._streams:
            stream.end(run.clock or RUN)
        self.__dict__ = run.__dict__
        return self

    @property
    def alarm(self) -> bool:
        """Whether any check has raised an alarm."""
        return any(stream.alarms for stream in self._streams)

    @property
    def findings(self) -> list[Finding]:
        """The state of every check: first those of the promises, then those of the inputs."""
        clock = self.clock or RUN
        return list_findings(self._labelled, clock, True) + list_findings(self._all, clock, False)

    @property
    def broken_rules(self) -> list[int]:
        """The leaves of the rules whose coverage or rate has raised an alarm."""
        return sorted({leaf for f in self.findings if f.alarm and f.is_promise for leaf in f.rules})

    @property
    def n_rows(self) -> int:
        """The number of rows that the checks of the inputs have counted."""
        return int(self._all.history.counts[:, : len(self.rules) or 1].sum())

    @property
    def n_labelled(self) -> int:
        """The number of rows that the checks of the promises have counted."""
        return int(self._labelled.history.counts[:, : self._outcomes.by_rule.size].sum())

    @property
    def psi(self) -> float | None:
        """The population stability index of the rules' shares, over all rows so far."""
        return self._psi(self._all.history.counts[:, : len(self.rules)].sum(axis=0))

    @property
    def notes(self) -> list[str]:
        """Which rows of the last update were not counted and why, and any other caveat."""
        notes, causes = (
            [],
            {
                "repeats": "were counted before",
                "copies": "are copies of others",
                "entities": "are of an entity that was counted already",
            },
        )
        for cause, words in causes.items():
            n_labelled, n_rows = (stream.left_out[cause] for stream in self._streams)
            if n_rows or n_labelled:
                labels = f" and {n_labelled:,} label(s)" if n_labelled else ""
                notes.append(f"Left out {n_rows:,} row(s){labels} that {words}.")
        if self.n_runs > 1 and (n_rows := max(s.left_out["doubtful"] for s in self._streams)):
            notes.append(
                f"Counted {n_rows:,} row(s) that equal earlier ones, since rows like these can be "
                "equal by chance. Give each such row only once."
            )
        if self._all.left_out["entities"] and self.n_rows < _FEW_ENTITIES * self.n_runs:
            notes.append(
                "So few entities can hardly raise an alarm, even if all have drifted. To count "
                "every row, at the risk of more false alarms, start a new state with "
                "cv_groups=False (--no-entity)."
            )
        if self.n_labelled and self.model.scheme_ != SPLIT:
            notes.append(
                f"The model aims at {self._outcomes.level:.0%} coverage, but guarantees less. "
                "It is held to the aim, and the false alarm rate assumes that it met that at first."
            )
        return notes

    def history(self) -> History:
        """Return the ``periods``, and the (periods, findings) ``events`` and ``trials``."""
        return tabulate_history(self._streams, self.clock or RUN)

    def psi_by_period(self) -> list[float | None]:
        """Return the population stability index of each period of `history`."""
        first = len(self._labelled.checks)
        return list(map(self._psi, self.history().events[:, first : first + len(self.rules)]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state as strict JSON. If that fails, an existing file is left as it was."""
        state = {
            "format": _FORMAT,
            "version": _VERSION,
            "model": self._identity(),
            "false_alarm_rate": self.false_alarm_rate,
            "runs": self.n_runs,
            "clock": self.clock,
            "by_entity": self._by_entity,
            "streams": [stream.get_state() for stream in self._streams],
        }
        with atomic_write(path) as temporary:
            temporary.write_text(json.dumps(state, allow_nan=False, separators=(",", ":")) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str], model: Any) -> Self:
        """Continue from the state that `save` wrote for this very model."""
        content = Path(path).read_bytes()
        try:
            state = json.loads(content)
            if (state["format"], state["version"]) != (_FORMAT, _VERSION):
                raise ValueError(f"it is not in version {_VERSION} of the format {_FORMAT!r}")
            rate = check_number("its false alarm rate", state["false_alarm_rate"], 0, 1)
            known = state["model"]
        except _FAULTS as error:
            raise ValueError(f"{path} is not a monitor's state: {error}.") from error
        monitor = cls(model, rate)
        if known != monitor._identity():
            raise ValueError(
                f"{path} is the state of another model, calibration or alpha. A model that has "
                "changed needs a new state."
            )
        try:
            monitor.n_runs = check_number("runs", state["runs"], 0, whole=True)
            monitor.clock, monitor._by_entity = state["clock"], state["by_entity"]
            if monitor.clock not in (None, *CLOCKS) or monitor._by_entity not in (
                None,
                True,
                False,
            ):
                raise ValueError("its kind of time or of rows is unknown")
            for stream, saved in zip(monitor._streams, state["streams"], strict=True):
                stream.set_state(saved)
        except _FAULTS as error:
            raise ValueError(f"The monitor's state in {path} is damaged: {error}.") from error
        return monitor

    @property
    def _streams(self) -> list[Stream]:
        return [self._labelled, self._all]

    def _identity(self) -> dict[str, Any]:
        level = self.model.target_coverage() if self._outcomes.checks else None
        return {"digest": model_digest(self.model), "coverage": level}

    def _psi(self, counts: np.ndarray) -> float | None:
        shares = self._all.checks[: len(self.rules)]
        return stability_index(counts, np.array([c.reference[0] for c in shares if c.reference]))

    def _add(self, batch: Batch) -> None:
        if not count_rows(as_indexable(batch.X)):
            return
        rows = read_batch(batch if self._outcomes.checks else batch._replace(y=None), self.n_runs)
        self._keep_to(rows.clock, rows.entities is not None, batch.cv_groups is False)
        X, rule = rows.X, np.zeros(len(rows.keys), np.intp)
        if leaves := [each.leaf for each in self.rules]:
            position = np.zeros(max(leaves) + 1, np.intp)
            position[leaves] = range(len(leaves))
            rule = position[apply_tree(self._estimator, X)]
        self._all.add(self._inputs.cells(X, rule), rows, np.arange(len(rule)))
        if len(at := rows.labelled):
            X = X if len(at) == len(rule) else pick_rows(X, at)
            self._labelled.add(self._outcomes.cells(X, rows.y, rule[at]), rows, at)

    def _keep_to(self, clock: str, by_entity: bool, are_independent: bool) -> None:
        """Refuse rows whose time or entities are given in another way than before."""
        if (
            self._outcomes.checks
            and self.model._sampling.by_entity
            and not (by_entity or are_independent)
        ):
            raise ValueError(
                "The model was calibrated by entity, so new rows need theirs: pass cv_groups "
                "(--entity), or cv_groups=False (--no-entity) if each row is of another one."
            )
        if self.clock not in (None, clock):
            raise ValueError(
                f"Earlier rows had {_CLOCKS[self.clock]}, but these have {_CLOCKS[clock]}."
            )
        if self._by_entity not in (None, by_entity):
            had, have = ("no ", "") if by_entity else ("", " none")
            raise ValueError(f"Earlier rows had {had}entities, but these have{have or ' them'}.")
        self.clock, self._by_entity = clock, by_entity


_FAULTS = KeyError, IndexError, TypeError, ValueError, OverflowError, RecursionError
