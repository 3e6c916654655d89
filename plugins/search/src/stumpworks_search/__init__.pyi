from .distilled import DistilledSearch as DistilledSearch
from .lookahead import LookaheadSearch as LookaheadSearch
from .optimal.search import OptimalSearch as OptimalSearch
