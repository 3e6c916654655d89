from .optimal.search import OptimalSearch as OptimalSearch
