from .models import RuleTreeCluster as RuleTreeCluster
from .models import RuleTreeClusterClassifier as RuleTreeClusterClassifier
from .models import RuleTreeClusterRegressor as RuleTreeClusterRegressor
