from .linear import LinearLeaf as LinearLeaf
from .sizes import staged_predict as staged_predict
from .table import coefficient_table as coefficient_table
