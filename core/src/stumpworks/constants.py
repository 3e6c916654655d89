"""Names of the tasks and of the built-in data types."""

MODEL_TYPE_CLF = "classification"
MODEL_TYPE_REG = "regression"

DATA_TYPE_TABULAR = "tabular"
DATA_TYPE_TS = "ts"
DATA_TYPE_IMAGE = "image"
DATA_TYPE_TEXT = "text"
