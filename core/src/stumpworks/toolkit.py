"""The further public names that authors of plugins use. Our plugins use no others."""

from stumpworks.base.calling import call_fit, call_with, seeded_clone
from stumpworks.base.context import NodeContext
from stumpworks.base.measures import Distance, SeriesFeature, Statistic
from stumpworks.base.target import Limits, Target
from stumpworks.components.splitters import ExactSplitter
from stumpworks.components.tasks import ClassificationTask, RegressionTask
from stumpworks.data.cells import as_distinct, read_cells, read_per_row
from stumpworks.data.column import Column
from stumpworks.data.inputs import gather_inputs
from stumpworks.data.recordings import SeriesFormat
from stumpworks.data.rows import as_narwhals, count_rows, is_frame, take_rows
from stumpworks.data.schema import Data, Schema
from stumpworks.data.tables import categorical_positions
from stumpworks.data.targets import read_labels, read_values, read_weights
from stumpworks.engine.binning import bin_matrix
from stumpworks.engine.gain import NodeCriterion, deviation_gain
from stumpworks.engine.kernels import thread_pool
from stumpworks.engine.kernels.categories import trust_in
from stumpworks.engine.kernels.compiling import helper, inlined, kernel
from stumpworks.engine.kernels.intrinsics import add_to_cell, prefetch
from stumpworks.engine.kernels.layout import TIE
from stumpworks.engine.kernels.numba_internals import on_compile
from stumpworks.engine.presorting import aligned
from stumpworks.engine.search import best_split, column_gains, partition_gain, sides_allowed
from stumpworks.engine.threads import Threads, count_threads
from stumpworks.engine.thresholds import round_threshold
from stumpworks.estimators.base import BaseRuleTree
from stumpworks.estimators.nodes import Node
from stumpworks.estimators.parameters import check_number, read_seed
from stumpworks.estimators.readable_splits import with_readable_splits
from stumpworks.estimators.schema_model import SchemaModel
from stumpworks.io.atomic import atomic_write, check_writable
from stumpworks.io.digest import model_digest
from stumpworks.io.model import SaveableModel
from stumpworks.io.saveable import Saveable
from stumpworks.plugins.registry import find_registered, list_registered
from stumpworks.refinement.distillation import forest_values, mix_rows
from stumpworks.rules.formulas import Formula, Term
from stumpworks.rules.text import format_list, format_prediction, format_premise, format_tree
from stumpworks.rules.wording import (
    format_condition,
    format_estimate,
    format_levels,
    format_name,
    format_name_in_sum,
    format_value,
    sql_number,
)
from stumpworks.sampling.hashing import fingerprint_rows, has_fingerprint, row_keys
from stumpworks.sampling.units import SamplingUnits
from stumpworks.tree.builder import ColumnTest, Test, TreeBuilder
from stumpworks.tree.growth import grow_best_first, grow_tree
from stumpworks.tree.identifiers import FEW_LEVELS
from stumpworks.tree.leaf_values import group_quantiles
from stumpworks.tree.split_selection import Candidate, ask_stumps
from stumpworks.tree.state import tree_from_state, tree_state
from stumpworks.tree.training import Training
from stumpworks.tree.tree import PlacedStump, Tree
from stumpworks.tree.tree_factory import TreeFactory
from stumpworks.tree.tree_sum import TreeSum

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
    "PlacedStump",
    "RegressionTask",
    "SamplingUnits",
    "Saveable",
    "SaveableModel",
    "Schema",
    "SchemaModel",
    "SeriesFeature",
    "SeriesFormat",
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
    "add_to_cell",
    "aligned",
    "as_distinct",
    "as_narwhals",
    "ask_stumps",
    "atomic_write",
    "best_split",
    "bin_matrix",
    "call_fit",
    "call_with",
    "categorical_positions",
    "check_number",
    "check_writable",
    "column_gains",
    "count_rows",
    "count_threads",
    "deviation_gain",
    "find_registered",
    "fingerprint_rows",
    "forest_values",
    "format_condition",
    "format_estimate",
    "format_levels",
    "format_list",
    "format_name",
    "format_name_in_sum",
    "format_prediction",
    "format_premise",
    "format_tree",
    "format_value",
    "gather_inputs",
    "group_quantiles",
    "grow_best_first",
    "grow_tree",
    "has_fingerprint",
    "helper",
    "inlined",
    "is_frame",
    "kernel",
    "list_registered",
    "mix_rows",
    "model_digest",
    "on_compile",
    "partition_gain",
    "prefetch",
    "read_cells",
    "read_labels",
    "read_per_row",
    "read_seed",
    "read_values",
    "read_weights",
    "round_threshold",
    "row_keys",
    "seeded_clone",
    "sides_allowed",
    "sql_number",
    "take_rows",
    "thread_pool",
    "tree_from_state",
    "tree_state",
    "trust_in",
    "with_readable_splits",
]
