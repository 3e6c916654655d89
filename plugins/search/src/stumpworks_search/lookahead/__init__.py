"""Lookahead search: each split is chosen by the trees that can be grown beneath it."""

from stumpworks_search.lookahead.search import LookaheadSearch

__all__ = ["LookaheadSearch"]
