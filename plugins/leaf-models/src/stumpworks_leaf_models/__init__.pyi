from .linear import LinearLeaf as LinearLeaf
from .sizes import smaller_trees as smaller_trees
from .table import coefficient_table as coefficient_table
