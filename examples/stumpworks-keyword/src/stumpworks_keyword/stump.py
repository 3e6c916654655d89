"""The keyword stump."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from typing import Any, Self

import numpy as np

from stumpworks import DATA_TYPE_TEXT, BaseTransformer, Condition, NoSplitFoundWarning, Stump
from stumpworks.toolkit import check_number


class KeywordTransformer(BaseTransformer):
    """For each of some words, 1 if the text contains it and 0 if not.

    Parameters
    ----------
    max_words : int
        How many words a node tries: those that divide its rows most evenly.
    """

    supported_data_types = (DATA_TYPE_TEXT,)

    def __init__(self, max_words: int = 500) -> None:
        self.max_words = max_words

    def fit(  # type: ignore[override]
        self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> Self:
        """Choose the words from the texts of one node."""
        check_number("max_words", self.max_words, 1, whole=True)
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        counts: dict[str, float] = defaultdict(float)
        for text, weight in zip(X, weights, strict=True):
            for word in _words(text):
                counts[word] += weight
        if not counts:
            raise NoSplitFoundWarning("The texts hold no words.")
        half = weights.sum() / 2
        # The alphabet settles ties, so that the order of the rows does not.
        ranked = sorted(counts, key=lambda word: (abs(counts[word] - half), word))
        self.words_ = ranked[: self.max_words]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return a column for each word."""
        columns = {word: j for j, word in enumerate(self.words_)}
        found = np.zeros((len(X), len(columns)))
        for row, text in zip(found, X, strict=True):
            row[[columns[word] for word in _words(text) if word in columns]] = 1
        return found

    def select(self, feature: int) -> int:
        """Keep only the chosen word."""
        self.words_ = [self.words_[feature]]
        return 0

    def feature_id(self, feature: int) -> str:
        """Name a feature by its word."""
        return f'"{self.words_[feature]}"'

    def word_conditions(
        self, feature: int, left: Condition, right: Condition
    ) -> tuple[Condition, Condition]:
        """Say "contains" in place of "> 0.5"."""
        return (
            replace(left, statement=f"text lacks {left.feature}"),
            replace(right, statement=f"text contains {right.feature}"),
        )

    def get_state(self) -> dict[str, Any]:
        """Return the words."""
        return {"words": self.words_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore the words."""
        self.words_ = state["words"]
        if not isinstance(self.words_, list) or not all(isinstance(w, str) for w in self.words_):
            raise ValueError("the keywords are not a list of words")
        return self


def keyword(max_words: int = 500) -> Stump:
    """Return the stump, which serves both tasks. See `KeywordTransformer`."""
    return Stump(KeywordTransformer(max_words))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))
