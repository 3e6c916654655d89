"""The splitter that trades gain against the mixing of sensitive groups."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from stumpworks import DATA_TYPE_TABULAR, BaseSplitter, BaseTransformer, NoSplitFoundWarning
from stumpworks.toolkit import FEW_LEVELS, NodeContext, check_number, partition_gain
from stumpworks_fair.feature_masking import FeatureMask
from stumpworks_fair.groups import Groups, locate
from stumpworks_fair.kernels.layout import BALANCE, MAX_COST, PRIVACY, Fairness
from stumpworks_fair.search import Search

_CRITERIA = {"balance": BALANCE, "max_cost": MAX_COST, "privacy": PRIVACY}
# Milder ones mix the leaves better, yet often leave the groups' predictions as far apart or more.
_PENALTIES = {"balance": 2.0, "max_cost": 5.0, "privacy": 2.0}
_PRIVACY_DEFAULTS = {"k_anonymity": 2, "l_diversity": 2, "t_closeness": 0.1, "strict": True}
_OWNERS = {"ideal": "max_cost"} | dict.fromkeys(_PRIVACY_DEFAULTS, "privacy")
# A group below both in a node is too small to be shared out evenly, and would bar every split.
_LEAST_ROWS, _LEAST_SHARE = 10, 0.02


class FairSplitter(BaseSplitter):
    """The split with the highest ``gain * (1 - penalty * unfairness)``, for either task.

    The gain is by the tree's criterion. The unfairness, from 0 to 1, is that of the worse side.
    The stump's transformer never sees the sensitive column, and every stump of the tree must
    have this same splitter.

    Parameters
    ----------
    sensitive : str, int or list of these
        The name or position of the sensitive column. Each of its values is a group, and so is
        "missing". With several columns, each combination of values is a group.
    criterion : {"balance", "max_cost", "privacy"}
        The unfairness: 1 less the `balance` against the node's own shares; the
        `max_fairness_cost`; or the shortfall in `k_anonymity`, `l_diversity` and `t_closeness`.
    penalty : float, optional
        The weight of the unfairness. A split is barred if the penalty takes all of its gain. By
        default 5 for "max_cost", and otherwise 2.
    ideal : dict, optional
        For "max_cost", each group's ideal share. By default, its share of the training rows.
    k_anonymity : int or float, optional
        For "privacy", the fewest rows that a group may have in a leaf where it appears; below 1,
        its least share of the leaf. By default 2.
    l_diversity : int, optional
        For "privacy", the fewest groups in a leaf. By default 2.
    t_closeness : float, optional
        For "privacy", the greatest earth mover's distance between a leaf's groups and those of
        all the training rows. By default 0.1.
    strict : bool, optional
        For "privacy", whether a split that breaks a limit is barred (the default) or penalised.

    References
    ----------
    Chierichetti, Kumar, Lattanzi and Vassilvitskii (2017). Fair clustering through fairlets.

    Sweeney (2002). k-anonymity: a model for protecting privacy.

    Machanavajjhala, Kifer, Gehrke and Venkitasubramaniam (2007). l-diversity: privacy beyond
    k-anonymity.

    Li, Li and Venkatasubramanian (2007). t-closeness: privacy beyond k-anonymity and l-diversity.

    Examples
    --------
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> X = [[group, x] for x in range(20) for group in (0, 1)]
    >>> y = [group == 1 or x > 14 for group, x in X]
    >>> tree = RuleTreeClassifier(max_depth=1, base_stumps=Stump(None, FairSplitter(0))).fit(X, y)
    >>> tree.get_rules()["textual_rule"]
    'X_1 <= 14.5'
    """

    exclusive = True
    refinable = False  # Refinement moves rows between leaves without measuring their groups.
    sensitive: Any
    criterion: str
    penalty: float | None
    ideal: Mapping[Any, float] | None

    def __init__(
        self,
        sensitive: Any = None,
        criterion: str = "balance",
        *,
        penalty: float | None = None,
        ideal: Mapping[Any, float] | None = None,
        k_anonymity: float | None = None,
        l_diversity: int | None = None,
        t_closeness: float | None = None,
        strict: bool | None = None,
    ) -> None:
        self.keep_parameters(locals())

    def wrap_transformer(self, transformer: BaseTransformer) -> BaseTransformer:
        """Hide the sensitive columns from the transformer."""
        return FeatureMask(transformer, self.sensitive)

    def fit(  # type: ignore[override]
        self,
        X: np.ndarray,
        y: np.ndarray,
        numerical: Sequence[int],
        categorical: Sequence[int],
        sample_weight: np.ndarray | None = None,
        context: NodeContext | None = None,
        cache: dict[Any, Any] | None = None,
    ) -> Self:
        """Search the listed features. The groups, targets and weights come from ``context``."""
        if context is None or cache is None or FeatureMask not in cache:
            raise ValueError(
                "A FairSplitter can keep the sensitive column out of the features only in a Stump "
                "that a tree fits: pass base_stumps=Stump(transformer, FairSplitter(column))."
            )
        search = self._search(context, cache)
        X, score = np.asarray(X, np.float64), -np.inf
        for feature in sorted([*numerical, *categorical]):
            is_category = feature in categorical
            if found := (search.subset if is_category else search.threshold)(X[:, feature], score):
                score, self.threshold_, self.missing_left_ = found
                self.feature_, self.is_categorical_ = int(feature), is_category
        if score == -np.inf:
            raise NoSplitFoundWarning("No split is both large enough and fair enough.")
        target = context.target
        self.gain_ = max(score, 0.0) / (target.total_weight * target.loss_per_impurity)
        # So that rival stumps, and nodes that compete for leaves, are ranked after the penalty.
        plain_gain = partition_gain(self.apply(X), target)
        self.trust_ = self.gain_ / plain_gain if 0 < self.gain_ < plain_gain else 1.0
        return self

    def _search(self, context: NodeContext, cache: dict[Any, Any]) -> Search:
        target, fairness = context.target, self._read_fairness()
        if target.criterion == "absolute_error":
            raise ValueError("A FairSplitter does not support the absolute_error criterion.")
        if (key := (FairSplitter, "groups")) not in cache:
            cache[key] = self._read_groups(context, fairness)
        groups, shares = cache[key]
        group = groups.codes[context.rows]
        if fairness.criterion == BALANCE:
            shares = np.bincount(group, target.weight, len(shares)) / target.total_weight
            sizes = np.bincount(group, target.repeats, len(shares))
            shares[(sizes < _LEAST_ROWS) & (shares < _LEAST_SHARE)] = 0
        return Search(target, self.limits_at(context), group, shares, groups.ordered, fairness)

    def _read_groups(self, context: NodeContext, fairness: Fairness) -> tuple[Groups, np.ndarray]:
        """Return the groups of all the training rows, and their reference shares."""
        positions = locate(self.sensitive, context.columns)
        table = context.data[DATA_TYPE_TABULAR][:, positions]
        for j, values in zip(positions, table.T, strict=True):
            column = context.columns[j]
            if len(column.levels) > FEW_LEVELS and (values == values[0]).all():
                raise ValueError(
                    f"The sensitive column {column.name!r} has a level for every few rows, like an "
                    "identifier, or one level in all of them. Merge its levels into a few groups."
                )
        groups = Groups.learn(table, [context.columns[j] for j in positions])
        if fairness.strict:
            _check_attainable(groups, fairness)
        if self.ideal is not None:
            return groups, groups.read_ideal(self.ideal)
        weighted = fairness.criterion == MAX_COST and len(context.rows) == len(table)
        return groups, groups.shares(context.target.weight if weighted else None)

    def _read_fairness(self) -> Fairness:
        if self.criterion not in _CRITERIA:
            names = ", ".join(map(repr, _CRITERIA))
            raise ValueError(f"criterion must be one of {names}; got {self.criterion!r}.")
        given = {name: value for name in _OWNERS if (value := getattr(self, name)) is not None}
        for name in given:
            if _OWNERS[name] != self.criterion:
                raise ValueError(f"{name} takes effect only with criterion={_OWNERS[name]!r}.")
        privacy = _PRIVACY_DEFAULTS | given
        k = privacy["k_anonymity"]
        if not (isinstance(k, float) and 0 < k < 1):
            check_number("k_anonymity, unless it is a fraction,", k, 1, whole=True)
        penalty = _PENALTIES[self.criterion] if self.penalty is None else self.penalty
        return Fairness(
            _CRITERIA[self.criterion],
            float(check_number("penalty", penalty, 0)),
            self.criterion == "privacy" and bool(privacy["strict"]),
            float(k),
            int(check_number("l_diversity", privacy["l_diversity"], 1, whole=True)),
            float(check_number("t_closeness", privacy["t_closeness"], 0, 1)),
        )


def _check_attainable(groups: Groups, fairness: Fairness) -> None:
    """Refuse limits that the unsplit table breaks: a tree of one leaf would break them too."""
    if len(groups.labels) < fairness.least_diversity:
        raise ValueError(
            f"l_diversity is {fairness.least_diversity}, but the training rows hold only "
            f"{len(groups.labels)} sensitive group(s)."
        )
    rarest = groups.sizes.argmin()
    amounts = groups.shares() if fairness.least_group < 1 else groups.sizes
    if amounts[rarest] < fairness.least_group:
        raise ValueError(
            f"k_anonymity is {fairness.least_group:g}, but the group {groups.labels[rarest]!r} has "
            f"only {groups.sizes[rarest]:.0f} of the {len(groups.codes)} training rows. Merge rare "
            "groups, or lower k_anonymity."
        )
