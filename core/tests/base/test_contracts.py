"""What authors of components are promised."""

import numpy as np
import pandas as pd
import pytest

from stumpworks import (
    MODEL_TYPE_CLF,
    BaseGainSplitter,
    BaseSplitter,
    BaseStump,
    BaseTransformer,
    ClassificationSplitter,
    MissingOptionalDependencyError,
    ModelFileError,
    NoSplitFoundWarning,
    RegressionSplitter,
    RuleTreeClassifier,
    RuleTreeRegressor,
    Stump,
    import_optional,
)

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 3))
Y = np.where(X[:, 0] * X[:, 1] > 0, "same", "opposite")


def reloaded(model, *classes):
    return type(model).from_dict(model.to_dict(), trusted=classes)


class Products(BaseTransformer):
    def fit(self, X):
        self.pairs_ = [(0, 2), (0, 1), (1, 2)]

    def transform(self, X):
        return np.column_stack([X[:, i] * X[:, j] for i, j in self.pairs_])

    def select(self, feature):
        self.pairs_ = [self.pairs_[feature]]
        return 0

    def feature_id(self, feature):
        return "X_{} * X_{}".format(*self.pairs_[feature])

    def get_state(self):
        return {"pairs": self.pairs_}

    def set_state(self, state):
        self.pairs_ = state["pairs"]
        return self


class Quadrants(BaseStump):
    def fit(self, X, y):
        return self

    def apply(self, X):
        return (X[:, 0] > 0) == (X[:, 1] > 0)

    def get_rule(self):
        return {"textual_rule": "the signs agree"}


class Errors(BaseGainSplitter):
    task = MODEL_TYPE_CLF

    def gain(self, y, left):
        return np.bincount(y[left]).max() + np.bincount(y[~left]).max()


class AtZero(BaseSplitter):
    _state = ("width_",)

    def fit(self, X, y):
        self.feature_, self.threshold_, self.gain_, self.width_ = 2, 0.0, 1e9, X.shape[1]


def test_only_the_selected_feature_is_kept():
    model = reloaded(RuleTreeClassifier(base_stumps=Stump(Products())).fit(X, Y), Products)
    assert model.root.stump.transformer_.pairs_ == [(0, 1)]
    assert model.get_rules()["textual_rule"].startswith("X_0 * X_1 <= ")
    assert (model.get_n_leaves(), model.score(X, Y)) == (2, 1)


def test_the_splitter_is_refitted_when_select_changes_the_features():
    class Shifting(Products):
        refit_after_select, shift = True, 0

        def transform(self, X):
            return super().transform(X) + self.shift

        def select(self, feature):
            self.shift = 100
            return super().select(feature)

    model = RuleTreeClassifier(base_stumps=Stump(Shifting())).fit(X, Y)
    assert model.root.stump.splitter_.threshold_ == pytest.approx(100, abs=0.1)
    assert model.score(X, Y) == 1


def test_text_features_are_inferred_to_be_categories():
    class Signs(BaseTransformer):
        def transform(self, X):
            return [[row[2], "".join("+-"[int(v < 0)] for v in row[:2])] for row in X]

        def feature_id(self, feature):
            return ["third", "signs"][feature]

    model = reloaded(RuleTreeClassifier(base_stumps=Stump(Signs())).fit(X, Y), Signs)
    assert model.get_rules()["textual_rule"] in ("signs in {++, --}", "signs in {+-, -+}")
    assert [model.predict(X[[i]])[0] for i in range(9)] == Y[:9].tolist()


def test_an_integer_feature_id_names_a_column():
    class Last(BaseTransformer):
        def transform(self, X):
            return X[:, 2:]

        def feature_id(self, feature):
            return 2

    model = RuleTreeClassifier(base_stumps=Stump(Last()), max_depth=1)
    assert model.fit(X, Y).get_rules()["feature_name"] == "X_2"
    assert model.fit(pd.DataFrame(X, columns=list("abc")), Y).get_rules()["feature_name"] == "c"


def test_a_stump_need_not_be_a_pair():
    model = reloaded(RuleTreeClassifier(base_stumps=["axis", Quadrants()]).fit(X, Y), Quadrants)
    assert model.score(X, Y) == 1
    assert model.get_rules()["not_textual_rule"] == "not (the signs agree)"


def test_a_subclass_words_its_own_rule():
    class Worded(Stump):
        def get_rule(self, float_precision=None):
            return super().get_rule(float_precision) | {"textual_rule": "P_0 is near"}

    rules = RuleTreeClassifier(base_stumps=Worded(), max_depth=1).fit(X, Y).get_rules()
    assert (rules["textual_rule"], rules["not_textual_rule"]) == (
        "P_0 is near",
        "not (P_0 is near)",
    )


def test_stumps_are_rescored_by_the_tree_and_the_first_wins_a_tie():
    boastful = Stump(splitter=AtZero())
    for stumps, winner in [
        ([boastful, Quadrants(), Stump(Products())], Quadrants),
        ([boastful, Stump(Products()), Quadrants()], Stump),
    ]:
        model = RuleTreeClassifier(base_stumps=stumps).fit(X, Y)
        assert (type(model.root.stump), model.get_n_leaves()) == (winner, 2)


def test_random_selection_follows_the_weights_and_falls_back():
    stumps = [(9, Quadrants()), (1, "axis")]
    model = RuleTreeClassifier(base_stumps=stumps, stump_selection="random", max_depth=1)
    roots = [model.set_params(random_state=seed).fit(X, Y).root.stump for seed in range(100)]
    assert 80 <= sum(isinstance(root, Quadrants) for root in roots) <= 97
    assert model.set_params(max_depth=None).fit(X, X[:, 2] > 0).score(X, X[:, 2] > 0) == 1


def test_seeds_rows_and_the_cache():
    calls = []

    class Spy(BaseTransformer):
        def __init__(self, tag=0, random_state=None):
            self.tag = tag
            self.random_state = random_state

        def fit(self, X, y, idx=None, cache=None):
            assert len(X) == len(y) == 120
            assert not X.flags.writeable
            cache["calls"] = cache.get("calls", 0) + 1
            calls.append((self.tag, self.random_state, len(idx), cache["calls"]))

        def transform(self, X):
            return X

    stumps = [Stump(Spy()), Stump(Spy()), Stump(Spy(tag=1, random_state=5))]
    model = RuleTreeRegressor(base_stumps=stumps, max_depth=2, random_state=7).fit(X, X[:, 0])
    assert calls[:3] == [(0, 7, 120, 1), (0, 7, 120, 2), (1, 5, 120, 1)]
    assert len({seed for tag, seed, *_ in calls if tag == 0}) == 3
    assert [rows for *_, rows, _ in calls[3::3]] == [n.n_samples for n in model.root.children]
    assert calls[-1][3] == 3
    first = calls.copy()
    model.fit(X, X[:, 0])
    assert calls == first * 2


def test_a_gain_splitter_handles_categories_gaps_and_the_trees_limits():
    frame = pd.DataFrame({"g": list("aaabbbcccc"), "x": [1, 2, 3, 4, 5, 6, 7, None, None, 8]})
    model = RuleTreeClassifier(base_stumps=Stump(splitter=Errors()), max_depth=1)
    assert model.fit(frame, frame.g == "b").get_rules()["textual_rule"] == "g in {b}"
    y = [1, 1, 0, 0, 0, 0, 0, 1, 1, 0]
    assert model.fit(frame, y).get_rules()["textual_rule"] == "x <= 2 (or missing)"
    model.set_params(min_samples_leaf=5).fit(frame, y)
    assert [rule.n_samples for rule in model.list_rules()] == [5, 5]


def test_a_splitter_saves_what_it_lists_and_nothing_is_dropped():
    class Forgetful(AtZero):
        _state = ()

    model = RuleTreeClassifier(base_stumps=Stump(splitter=AtZero())).fit(X, Y)
    assert reloaded(model, AtZero).root.stump.splitter_.width_ == 3
    with pytest.raises(ModelFileError, match="width_ of Forgetful"):
        RuleTreeClassifier(base_stumps=Stump(splitter=Forgetful())).fit(X, Y).to_dict()


def test_no_split_is_an_answer_and_other_errors_name_the_stump_and_node():
    class Failing(BaseTransformer):
        def __init__(self, error=None):
            self.error = error

        def transform(self, X):
            if len(X) < 120:
                raise self.error("too few rows")
            return X

    model = RuleTreeClassifier(base_stumps=Stump(Failing(NoSplitFoundWarning))).fit(X, Y)
    assert model.get_n_leaves() == 2
    with pytest.raises(ZeroDivisionError, match=r"(?s)too few rows.*Failing.* at node R[lr]"):
        RuleTreeClassifier(base_stumps=Stump(Failing(ZeroDivisionError))).fit(X, Y)


def test_a_stump_for_the_other_task_is_refused():
    with pytest.raises(ValueError, match="serves regression"):
        RuleTreeClassifier(base_stumps=Stump(splitter=RegressionSplitter())).fit(X, Y)


def test_components_work_outside_a_tree():
    stump = Stump(Products(), ClassificationSplitter(criterion="entropy")).fit(X, Y)
    assert np.array_equal(stump.apply(X), Y == "opposite")
    assert stump.splitter_.impurity_[1:] == (0, 0)
    assert stump.splitter_.gain_ == pytest.approx(stump.splitter_.impurity_[0])


def test_an_absent_optional_dependency_says_how_to_install_it():
    assert import_optional("numpy") is np
    with pytest.raises(MissingOptionalDependencyError, match="pip install some-package"):
        import_optional("no_such_module.inner", "some-package")


def test_any_splitter_parts_days_at_a_day():
    days = pd.DataFrame({"day": pd.to_datetime(["2019-09-08", "2019-09-11"])})
    model = RuleTreeClassifier(base_stumps=Stump(splitter=Errors())).fit(days, [0, 1])
    assert model.get_rules()["textual_rule"] == "day <= 2019-09-09"
