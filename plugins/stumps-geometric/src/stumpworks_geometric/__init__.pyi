from .oblique.base import ObliqueTransformer as ObliqueTransformer
from .oblique.sparse import SparseObliqueTransformer as SparseObliqueTransformer
