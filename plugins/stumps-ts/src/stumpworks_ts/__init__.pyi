from .matches import Match as Match
from .matches import find_matches as find_matches
from .reading.files import read_series as read_series
from .transformers.exemplar import ExemplarTransformer as ExemplarTransformer
from .transformers.interval import IntervalTransformer as IntervalTransformer
from .transformers.patch import PatchTransformer as PatchTransformer
from .transformers.proximity import ProximityTransformer as ProximityTransformer
from .transformers.shapelet import ShapeletTransformer as ShapeletTransformer
