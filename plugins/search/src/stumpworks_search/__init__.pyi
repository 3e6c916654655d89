from .distilled import DistilledSearch as DistilledSearch
from .isotonic import IsotonicSearch as IsotonicSearch
from .lookahead import LookaheadSearch as LookaheadSearch
from .optimal.search import OptimalSearch as OptimalSearch
