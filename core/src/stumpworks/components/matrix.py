"""The transformer that changes nothing."""

from typing import Any, Self

import numpy as np

from stumpworks.base.context import NodeContext
from stumpworks.base.transformer import BaseTransformer
from stumpworks.constants import DATA_TYPE_IMAGE, DATA_TYPE_TABULAR, DATA_TYPE_TS
from stumpworks.data.schema import fit_length, flat_name
from stumpworks.data.tables import unordered_positions


class MatrixTransformer(BaseTransformer):
    """The columns of a table, the time points of series or the pixels of images."""

    supported_data_types = (DATA_TYPE_TABULAR, DATA_TYPE_TS, DATA_TYPE_IMAGE)
    learns_from_invented_rows = True

    def fit(  # type: ignore[override]
        self,
        X: np.ndarray,
        y: Any = None,
        idx: Any = None,
        data_type: str | None = None,
        context: NodeContext | None = None,
    ) -> Self:
        """Note the shape of a row, and which columns are categories."""
        self.set_state({"shape": X.shape[1:], "data_type": data_type or DATA_TYPE_TABULAR})
        if context and self.data_type_ == DATA_TYPE_TABULAR:
            self.categorical_ = unordered_positions(context.columns)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Flatten each row. Series are cut or padded to the length seen in training."""
        return fit_length(X, self.shape_[-1]).reshape(len(X), -1)

    def feature_id(self, feature: int) -> int | str:
        """Name the column, time point or pixel."""
        if self.data_type_ == DATA_TYPE_TABULAR:
            return feature
        return flat_name(self.data_type_, self.shape_, feature)

    def input_column(self, feature: int) -> int:
        """Return the feature's own position."""
        return feature

    def get_state(self) -> dict[str, Any]:
        """Return the shape of a row."""
        return {"shape": self.shape_, "data_type": self.data_type_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Restore the shape of a row."""
        self.shape_, self.data_type_ = tuple(map(int, state["shape"])), str(state["data_type"])
        if min(self.shape_, default=0) < 1:
            raise ValueError(f"A row cannot have the shape {self.shape_}.")
        return self
