"""What an object provides in order to appear in a model file."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator


class Saveable(BaseEstimator):
    """An object that is saved as its constructor's parameters and its fitted state.

    Both may hold None, booleans, numbers, strings, dates, NumPy arrays, other `Saveable`
    objects, and lists, tuples and dictionaries of these. An object among the parameters is
    saved unfitted; one in the state is saved with its own state.

    Attributes
    ----------
    state_version : int
        Raise it when the layout of the state changes, and implement `migrate_state`.
    """

    state_version: ClassVar[int] = 1
    # Attributes that only fitting reads, which saving may drop. A subclass lists further ones.
    _transient: ClassVar[tuple[str, ...]] = ()

    def get_state(self) -> dict[str, Any]:
        """Return all that fitting learned."""
        return {}

    def get_saved_state(self) -> dict[str, Any]:
        """Return the state to save: `get_state`, less what no answer depends on."""
        return self.get_state()

    def set_state(self, state: dict[str, Any]) -> Self:
        """Restore what `get_state` returned. It comes from a file: raise if it is unsound."""
        return self

    def migrate_state(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Convert a state saved under an earlier `state_version` to the present layout."""
        raise ValueError(f"{type(self).__name__} cannot read version {version} of its state")

    def get_saved_params(self) -> dict[str, Any]:
        """Return the parameters to save. A generator that fitting has used up becomes None."""
        return {name: _plain(value) for name, value in self.get_params(deep=False).items()}

    def keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a long constructor's ``locals()`` under their own names."""
        self.__dict__.update((k, v) for k, v in arguments.items() if k not in ("self", "__class__"))


def _plain(parameter: Any) -> Any:
    if isinstance(parameter, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(parameter, set | frozenset):
        return sorted(parameter, key=repr)
    return parameter.to_list() if hasattr(parameter, "to_list") else parameter  # A frame's columns.
