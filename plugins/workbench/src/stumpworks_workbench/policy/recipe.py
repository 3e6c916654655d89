"""The recipe for written rules. The rows are dealt as for a learned tree."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from stumpworks import DATA_TYPE_TABULAR
from stumpworks.toolkit import Schema, gather_inputs, read_labels
from stumpworks_workbench.policy.reading import USUAL_GROWTH, RulesReader, WrittenRule, rules_text
from stumpworks_workbench.policy.review import Review, review_rules
from stumpworks_workbench.policy.trees import PolicyTreeClassifier, PolicyTreeRegressor
from stumpworks_workbench.recipe.building import Recipe
from stumpworks_workbench.recipe.candidates import Candidate
from stumpworks_workbench.recipe.sample import Sample
from stumpworks_workbench.recipe.selection import choose_tree
from stumpworks_workbench.recipe.validation import CERTIFIED

_SHARED = "criterion", "axis_features", "n_jobs", "random_state"


@dataclass(frozen=True)
class PolicyRecipe(Recipe):
    """A recipe whose tree is that of written rules.

    Attributes
    ----------
    policy : PolicyTreeClassifier or PolicyTreeRegressor
        Unfitted.
    rules : list of WrittenRule
        Its rules, as read against all the rows.
    names, table : list of str, ndarray
        The columns, and all the rows as the rules read them.
    """

    policy: Any = None
    rules: list[WrittenRule] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    table: Any = field(default=None, repr=False)

    @classmethod
    def of(cls, auto: Any, recipe: Recipe, sample: Sample) -> "PolicyRecipe":
        """Read the rules once, so that a mistake shows before any work is done."""
        for name in "increasing", "decreasing", "sensitive":
            if len(getattr(auto, name)):
                raise ValueError(f"Written rules are kept as they are, so {name} cannot apply.")
        text, tree = rules_text(auto.rules), recipe.model.estimator
        schema, data = Schema.learn(gather_inputs(sample.X, {}))
        classes = (
            read_labels(sample.y, len(sample.y))[0][0].tolist() if is_classifier(tree) else None
        )
        reader = RulesReader(schema.columns, classes)
        written = reader.read(text)
        levels = {name: list(named) for name, named in reader.words.named_levels.items()}
        policy = (PolicyTreeRegressor if classes is None else PolicyTreeClassifier)(
            text, levels=levels, **{name: getattr(tree, name) for name in _SHARED}
        )
        return cls(
            **vars(recipe),
            policy=policy,
            rules=written,
            names=schema.names,
            table=data[DATA_TYPE_TABULAR],
        )

    @property
    def cuts(self) -> set[str]:
        """The columns that the rules compare with fixed values."""
        tests = (t for rule in self.rules if rule.clause for t in rule.clause.premise.tests())
        features = (test.feature for test in tests if not test.feature.part)
        return {self.names[term[0]] for feature in features for term in feature.terms}

    def rival(self, auto: Any) -> Any:
        """Return the recipe for a tree of the fitted rules' size and kind, without a decision."""
        tree = auto.model_.estimator_
        size = int(np.count_nonzero(tree.tree_.n_samples[tree.tree_.is_leaf]))
        changes = dict.fromkeys(("rules", "cost", *CERTIFIED))
        changes |= {"n_leaves": size, "linear_leaves": not tree.leaf_model_.is_constant}
        return clone(auto).set_params(**{k: v for k, v in changes.items() if hasattr(auto, k)})

    def review(self, model: Any, sample: Sample, learned: Any) -> Review:
        """Check the fitted rules against all the rows."""
        return review_rules(model, self.rules, sample, self.table, learned)

    def _choose(self, model: Any, training: Sample, n_calibration: int) -> Any:
        policy = clone(self.policy)
        if all(rule.grow is None for rule in self.rules):
            return policy
        least = self._least_rows(model, training, n_calibration)
        settings = {"min_samples_leaf": least, "base_stumps": self.stump_sets[-1]}
        policy.set_params(grown_leaves=1, **settings)
        if not (marked := [rule.line for rule in self.rules if rule.grow == USUAL_GROWTH]):
            return policy
        ungrown = clone(policy).fit(training.X, training.y, training.weight)
        lines, sizes = ungrown.lines_[ungrown.apply(training.X)], {}
        candidates = [Candidate(clone(model.estimator).set_params(**settings))]
        for line in marked:
            rows, sizes[line] = np.flatnonzero(lines == line), 1
            if len(rows) >= 2 * least:
                chosen = choose_tree(candidates, training.take(rows), self.progress, self.resize)
                sizes[line] = chosen.max_leaf_nodes
        return policy.set_params(grown_leaves=sizes)
