import json

import numpy as np
import pytest

from stumpworks import (
    MissingOptionalDependencyError,
    ModelFileError,
    PluginError,
    RuleTreeClassifier,
    Stump,
    list_plugins,
    load,
)
from stumpworks.testing import check_plugin
from stumpworks.toolkit import find_registered

X, Y = np.array([[-2.0], [-1], [1], [2]]), [1, 0, 0, 1]


def fit(transformer):
    return RuleTreeClassifier(base_stumps=Stump(transformer), max_depth=1).fit(X, Y)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("on_import", "no licence"),
        ("exits", "goodbye"),
        ("in_hook", "oops"),
        ("misspelt", "stumpworks_stump is not a hook. Did you mean stumpworks_stumps"),
        ("undecorated", "lacks the @hookimpl decorator"),
        ("future", "needs STUMPWORKS_API = 1 .* found 99"),
        ("with_default", "argument 'alpha'"),
        ("no_record", "must give Offer records"),
        ("bare_record", "must yield its offers, or return a list"),
        ("repeats", "offers 'a' twice"),
    ],
)
def test_a_broken_plugin_is_rejected_whole_and_stops_nothing_else(only, name, cause):
    broken = only(f"good,{name}")[name]
    assert broken.registrations == ()
    assert fit("good").score(X, Y) == 1
    with pytest.raises(PluginError, match=cause) as failure:
        fit(name)
    assert failure.value.__cause__ is broken.error
    assert broken.distribution in str(failure.value)
    with pytest.raises(PluginError, match=cause):
        list_plugins(strict=True)


@pytest.mark.filterwarnings("error")
def test_an_entry_point_listed_twice_is_one_plugin(only):
    only("good")
    assert [plugin.name for plugin in list_plugins(strict=True)] == ["core", "good"]
    assert find_registered("transformer", "good").id == "good:good"


def test_a_clash_fails_only_the_short_name(only, tmp_path):
    only("good,rival")
    with pytest.raises(PluginError, match=r"ambiguous.*good-dist.*rival-dist"):
        fit("good")
    fit("rival:good").save(tmp_path / "model.json")
    transformer = load(tmp_path / "model.json").root.stump.transformer_
    assert type(transformer).__module__ == "rival.numerics"


def test_a_saved_model_is_not_disturbed_by_a_later_clash(only, tmp_path):
    only("good")
    fit("good").save(tmp_path / "model.json")
    only("good,rival")
    assert load(tmp_path / "model.json").predict(X).tolist() == Y


def test_two_plugins_of_one_name_fail_when_that_name_is_used(only):
    only("doubled,good")
    assert fit("good").score(X, Y) == 1
    for use in fit, check_plugin:
        with pytest.raises(PluginError, match=r"doubled-dist.*twin-dist.*Uninstall one"):
            use("doubled")


def test_the_variable_limits_which_plugins_load(only):
    assert list(only("")) == ["core"]
    assert list(only(" rival , good")) == ["core", "good", "rival"]
    with pytest.raises(PluginError, match="STUMPWORKS_PLUGINS"):
        fit("needy")


def test_an_absent_optional_dependency_fails_only_in_use(only):
    assert only("needy")["needy"].error is None
    with pytest.raises(MissingOptionalDependencyError, match="pip install its-package"):
        fit("needy")


def test_a_model_names_the_distribution_that_it_lacks(only, tmp_path):
    only("good")
    fit("good").save(tmp_path / "model.json")
    only("")
    with pytest.raises(ModelFileError, match="needs the distribution good-dist"):
        load(tmp_path / "model.json")


def test_worker_processes_discover_plugins_themselves(site):
    script = """
from sklearn.model_selection import cross_val_predict
from stumpworks import RuleTreeRegressor, Stump
from stumpworks.testing import sample_data

tree = RuleTreeRegressor(base_stumps=Stump("good"), max_depth=2)
for n_jobs in 1, 2:
    print(cross_val_predict(tree, *sample_data("regression"), cv=2, n_jobs=n_jobs).tolist())
"""
    alone, in_workers = site.python("-c", script, only="good,on_import").splitlines()
    assert alone == in_workers


def test_listing_shows_everything_and_imports_no_numerics(site):
    """This lists every plugin in the environment, so it holds ours to the rule too."""
    listing = site.python("-X", "importtime", "-m", "stumpworks", "plugins")
    imported = {line.rpartition("|")[2].strip() for line in listing.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "numba", "sklearn", "polars", "good.numerics"}
    assert "good (good-dist 1.2.3)\n  transformer good" in listing
    assert "on_import (on_import-dist 1.2.3)\n  FAILED: RuntimeError: no licence" in listing


def test_importing_scans_nothing(site):
    script = "import sys; from stumpworks import list_plugins; print('good' in sys.modules)"
    assert site.python("-c", script) == "False\n"


def test_check_fails_for_a_broken_plugin_and_for_one_without_cases(site):
    report = site.stumpworks("plugins", "--check", "--json", "good", "future", status=1)
    good, future = json.loads(report)
    (failure,) = good["failures"]
    assert good["checks"] > 20
    assert "No reference case uses the transformer good" in failure
    assert "STUMPWORKS_API" in future["failures"][0]
