"""The further public names that authors of plugins use. Our plugins use no others."""

from stumpworks.components.splitters import ExactSplitter
from stumpworks.contracts.calling import call_with, seeded_clone
from stumpworks.contracts.context import NodeContext
from stumpworks.data.column import Column
from stumpworks.data.modalities import is_frame, take_rows
from stumpworks.data.schema import Schema
from stumpworks.data.tables import categorical_positions
from stumpworks.data.targets import read_labels, read_values, read_weights
from stumpworks.engine.kernels.compiling import kernel, on_compile
from stumpworks.engine.problem import Limits, Target
from stumpworks.engine.search import Split, best_split, column_gains, partition_gain
from stumpworks.engine.threads import Threads, count_threads
from stumpworks.engine.thresholds import round_threshold
from stumpworks.engine.tree import Tree
from stumpworks.models.base import BaseRuleTree
from stumpworks.models.parameters import check_number, read_seed
from stumpworks.plugins.registry import find_registered, list_registered
from stumpworks.rules.nodes import Node
from stumpworks.rules.text import format_list, format_prediction, format_premise, format_tree
from stumpworks.rules.wording import format_condition, format_estimate, format_levels, format_value
from stumpworks.saving.atomic import atomic_write
from stumpworks.saving.model import SaveableModel
from stumpworks.saving.saveable import Saveable

__all__ = [
    "BaseRuleTree",
    "Column",
    "ExactSplitter",
    "Limits",
    "Node",
    "NodeContext",
    "Saveable",
    "SaveableModel",
    "Schema",
    "Split",
    "Target",
    "Threads",
    "Tree",
    "atomic_write",
    "best_split",
    "call_with",
    "categorical_positions",
    "check_number",
    "column_gains",
    "count_threads",
    "find_registered",
    "format_condition",
    "format_estimate",
    "format_levels",
    "format_list",
    "format_prediction",
    "format_premise",
    "format_tree",
    "format_value",
    "is_frame",
    "kernel",
    "list_registered",
    "on_compile",
    "partition_gain",
    "read_labels",
    "read_seed",
    "read_values",
    "read_weights",
    "round_threshold",
    "seeded_clone",
    "take_rows",
]
