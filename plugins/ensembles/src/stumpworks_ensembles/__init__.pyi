from .forest import ForestClassifier as ForestClassifier
from .forest import ForestRegressor as ForestRegressor
