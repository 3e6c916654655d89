from .linear import LinearLeaf as LinearLeaf
from .sizes import smaller_trees as smaller_trees
