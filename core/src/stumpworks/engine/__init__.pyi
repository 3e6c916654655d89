from .nursery import Nursery as Nursery
from .summing import TreeSum as TreeSum
