"""The exceptions that callers may want to catch."""


class NoSplitFoundWarning(UserWarning):
    """Raised by a component that has no split to offer: a normal answer, not a failure."""


class MissingOptionalDependencyError(ImportError):
    """A component needs a package that is not installed."""


class PluginError(ValueError):
    """A name is unknown or ambiguous, or the plugin that provides it is broken."""


class ModelFileError(ValueError):
    """A model cannot be saved whole, or a saved model cannot be loaded."""
