"""What core offers, through the same hooks as any plugin."""

from collections.abc import Iterator

from stumpworks.constants import (
    DATA_TYPE_IMAGE,
    DATA_TYPE_TABULAR,
    DATA_TYPE_TS,
    MODEL_TYPE_CLF,
    MODEL_TYPE_REG,
)
from stumpworks.plugins.hooks import hookimpl
from stumpworks.plugins.records import Offer

STUMPWORKS_API = 1

_ARRAYS = (DATA_TYPE_TABULAR, DATA_TYPE_TS, DATA_TYPE_IMAGE)


@hookimpl
def stumpworks_transformers() -> Iterator[Offer]:
    """Offer the columns as they are."""
    yield Offer("matrix", "stumpworks:MatrixTransformer", "The data's columns", data_types=_ARRAYS)


@hookimpl
def stumpworks_splitters() -> Iterator[Offer]:
    """Offer the exact search, for each task."""
    summary = "The best threshold or subset of levels"
    yield Offer("classification", "stumpworks:ClassificationSplitter", summary, (MODEL_TYPE_CLF,))
    yield Offer("regression", "stumpworks:RegressionSplitter", summary, (MODEL_TYPE_REG,))


@hookimpl
def stumpworks_stumps() -> Iterator[Offer]:
    """Offer the default stump."""
    yield Offer("axis", "stumpworks:Stump", "A test on one column", data_types=_ARRAYS)


@hookimpl
def stumpworks_tasks() -> Iterator[Offer]:
    """Offer the tasks that the kernels serve."""
    for name, summary in (MODEL_TYPE_CLF, "Class labels"), (MODEL_TYPE_REG, "Numeric targets"):
        target = f"stumpworks.components.tasks:{name.title()}Task"
        yield Offer(name, target, summary, (name,), _ARRAYS)


@hookimpl
def stumpworks_leaf_models() -> Iterator[Offer]:
    """Offer the default leaves."""
    target = "stumpworks.base.leaf_model:ConstantLeaf"
    yield Offer("constant", target, "One prediction for each leaf", data_types=_ARRAYS)


@hookimpl
def stumpworks_searches() -> Iterator[Offer]:
    """Offer the default search."""
    yield Offer("greedy", "stumpworks.tree.growth:GreedySearch", "The best split at each node")


@hookimpl
def stumpworks_models() -> Iterator[Offer]:
    """Offer the trees."""
    yield Offer("tree", "stumpworks:RuleTree", "A tree for any task", data_types=_ARRAYS)
    yield Offer("classifier", "stumpworks:RuleTreeClassifier", "A tree", (MODEL_TYPE_CLF,), _ARRAYS)
    yield Offer("regressor", "stumpworks:RuleTreeRegressor", "A tree", (MODEL_TYPE_REG,), _ARRAYS)


@hookimpl
def stumpworks_commands() -> Iterator[Offer]:
    """Offer the commands that concern plugins."""
    yield Offer("plugins", "stumpworks.commands.plugins:plugins", "List the installed plugins.")
    summary = "Write or check a plugin's reference files."
    yield Offer("references", "stumpworks.commands.references:references", summary)
    summary = "Write a package with a working component, to start a plugin from."
    yield Offer("new-plugin", "stumpworks.commands.new_plugin:new_plugin", summary)
