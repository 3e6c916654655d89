from .feature_masking import FeatureMask as FeatureMask
from .measures import balance as balance
from .measures import k_anonymity as k_anonymity
from .measures import l_diversity as l_diversity
from .measures import max_fairness_cost as max_fairness_cost
from .measures import t_closeness as t_closeness
from .splitter import FairSplitter as FairSplitter
from .stump import fair_stump as fair_stump
