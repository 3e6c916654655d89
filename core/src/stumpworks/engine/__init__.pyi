from .summing import TreeSum as TreeSum
from .tree_factory import TreeFactory as TreeFactory
