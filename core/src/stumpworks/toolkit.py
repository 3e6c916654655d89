"""The further public names that authors of plugins use. Our plugins use no others."""

from stumpworks.base.calling import call_fit, call_with, seeded_clone
from stumpworks.base.context import NodeContext
from stumpworks.base.measures import Distance, SeriesFeature, Statistic
from stumpworks.base.target import Limits, Target, count_repeats
from stumpworks.components.splitters import ExactSplitter
from stumpworks.components.tasks import ClassificationTask, RegressionTask
from stumpworks.data.cells import as_distinct, read_cells
from stumpworks.data.column import Column
from stumpworks.data.inputs import gather_inputs, guess_data_type
from stumpworks.data.recordings import SeriesFormat
from stumpworks.data.rows import as_narwhals, count_rows, is_frame, take_rows
from stumpworks.data.schema import Data, Schema
from stumpworks.data.tables import categorical_positions, named_positions
from stumpworks.data.targets import read_labels, read_values, read_weights
from stumpworks.engine.gain import NodeCriterion, deviation_gain
from stumpworks.engine.kernels.compiling import helper, inlined, kernel
from stumpworks.engine.kernels.layout import TIE
from stumpworks.engine.kernels.numba_internals import on_compile
from stumpworks.engine.search import Split, best_split, column_gains, partition_gain, sides_allowed
from stumpworks.engine.threads import Threads, count_threads
from stumpworks.engine.thresholds import round_threshold
from stumpworks.estimators.base import BaseRuleTree
from stumpworks.estimators.leaves import (
    check_follows_rules,
    follows_rules,
    predicts_leaf_values,
)
from stumpworks.estimators.nodes import Node
from stumpworks.estimators.parameters import check_number, check_tree_size, read_seed
from stumpworks.estimators.reading import SchemaModel
from stumpworks.estimators.stumps import read_stumps, supported_types
from stumpworks.estimators.tidying import tidy_tree
from stumpworks.estimators.training import make_training
from stumpworks.estimators.unread_levels import without_unread_levels
from stumpworks.io.atomic import atomic_write, check_writable
from stumpworks.io.digest import model_digest
from stumpworks.io.model import SaveableModel
from stumpworks.io.saveable import Saveable
from stumpworks.plugins.registry import find_registered, list_registered
from stumpworks.refinement.distillation import forest_values, mix_rows
from stumpworks.rules.credit import credited_names, feature_importances, split_credit
from stumpworks.rules.formulas import Formula, Term
from stumpworks.rules.text import format_list, format_prediction, format_premise, format_tree
from stumpworks.rules.wording import (
    format_condition,
    format_estimate,
    format_levels,
    format_name,
    format_value,
)
from stumpworks.sampling.hashing import fingerprint_rows, has_fingerprint, row_keys
from stumpworks.sampling.units import SamplingUnits
from stumpworks.tree.builder import ColumnTest, Test, TreeBuilder
from stumpworks.tree.growth import grow_best_first, grow_tree
from stumpworks.tree.identifiers import FEW_LEVELS
from stumpworks.tree.leaf_values import group_quantiles
from stumpworks.tree.monotonic import bound_leaves, child_bounds
from stumpworks.tree.split_selection import Candidate, ask_stumps, select_split
from stumpworks.tree.state import tree_from_state, tree_state
from stumpworks.tree.summing import TreeSum
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree
from stumpworks.tree.tree_factory import TreeFactory

__all__ = [
    "FEW_LEVELS",
    "TIE",
    "BaseRuleTree",
    "Candidate",
    "ClassificationTask",
    "Column",
    "ColumnTest",
    "Data",
    "Distance",
    "ExactSplitter",
    "Formula",
    "Limits",
    "Node",
    "NodeContext",
    "NodeCriterion",
    "RegressionTask",
    "SamplingUnits",
    "Saveable",
    "SaveableModel",
    "Schema",
    "SchemaModel",
    "SeriesFeature",
    "SeriesFormat",
    "Split",
    "Statistic",
    "Target",
    "Term",
    "Test",
    "Threads",
    "Training",
    "Tree",
    "TreeBuilder",
    "TreeFactory",
    "TreeSum",
    "as_distinct",
    "as_narwhals",
    "ask_stumps",
    "atomic_write",
    "best_split",
    "bound_leaves",
    "call_fit",
    "call_with",
    "categorical_positions",
    "check_follows_rules",
    "check_number",
    "check_tree_size",
    "check_writable",
    "child_bounds",
    "column_gains",
    "count_repeats",
    "count_rows",
    "count_threads",
    "credited_names",
    "deviation_gain",
    "feature_importances",
    "find_registered",
    "fingerprint_rows",
    "follows_rules",
    "forest_values",
    "format_condition",
    "format_estimate",
    "format_levels",
    "format_list",
    "format_name",
    "format_prediction",
    "format_premise",
    "format_tree",
    "format_value",
    "gather_inputs",
    "group_quantiles",
    "grow_best_first",
    "grow_tree",
    "guess_data_type",
    "has_fingerprint",
    "helper",
    "inlined",
    "is_frame",
    "kernel",
    "list_registered",
    "make_training",
    "mix_rows",
    "model_digest",
    "named_positions",
    "on_compile",
    "partition_gain",
    "predicts_leaf_values",
    "read_cells",
    "read_labels",
    "read_seed",
    "read_stumps",
    "read_values",
    "read_weights",
    "round_threshold",
    "row_keys",
    "seeded_clone",
    "select_split",
    "sides_allowed",
    "split_credit",
    "supported_types",
    "take_rows",
    "tidy_tree",
    "tree_from_state",
    "tree_state",
    "without_unread_levels",
]
