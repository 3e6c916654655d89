"""What the workbench offers: commands, file formats, a stump for dates and a notebook display."""

from collections.abc import Iterator

from stumpworks import Offer, hookimpl

STUMPWORKS_API = 1

_COMMANDS = {
    "calibrate": "Calibrate a model again on new labelled data.",
    "compile": "Compile the kernels now, so that no later job waits for it.",
    "demo": "Fit and calibrate a tree on real data that is already installed.",
    "evaluate": "Measure score and coverage on new labelled data.",
    "export": "Write a model as SQL, as code or as a picture.",
    "fit": "Learn a small calibrated tree from a file, and print its rules.",
    "monitor": "Test new data for drift, and for broken promises.",
    "predict": "Predict each row of a file, with its interval or set.",
    "report": "Write one HTML file that explains a model.",
    "show": "Print a model's rules.",
}
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_READERS = (
    ("csv", "delimited", "Text with any usual separator", (".csv", ".tsv")),
    ("parquet", "parquet", "A Parquet file", PARQUET),
    ("workbook", "workbook", "A sheet of an Excel or OpenDocument workbook", WORKBOOKS),
)
_EXPORTERS = (
    ("sql", "sql.query:SqlExporter", "One SELECT", (".sql",)),
    ("python", "exporters.python:PythonExporter", "A module without dependencies", (".py",)),
    ("c", "exporters.c:CExporter", "One C99 file", (".c",)),
    ("onnx", "exporters.onnx:OnnxExporter", "An ONNX graph in double precision", (".onnx",)),
    ("dot", "pictures.exporters:GraphvizExporter", "A tree as Graphviz text", (".dot", ".gv")),
    ("svg", "pictures.exporters:SvgExporter", "A tree's picture", (".svg",)),
    ("png", "pictures.exporters:PngExporter", "A tree's picture", (".png",)),
    ("pdf", "pictures.exporters:PdfExporter", "A tree's picture", (".pdf",)),
)
# The kit's sample has no dates.
_CALENDAR_EXAMPLE = {"parts": ("hour", "weekday"), "unix_seconds": (0, 1, 2)}


@hookimpl
def stumpworks_transformers() -> Iterator[Offer]:
    """Offer the parts of dates, and what written rules compute."""
    target, summary = "stumpworks_workbench:CalendarTransformer", "The parts of dates that recur"
    yield Offer("calendar", target, summary, example=_CALENDAR_EXAMPLE)
    target = "stumpworks_workbench.policy.stumps:WrittenTransformer"
    yield Offer("written", target, "What a rule of a rules file computes")


@hookimpl
def stumpworks_models() -> Iterator[Offer]:
    """Offer the trees of written rules."""
    for name in "Classifier", "Regressor":
        target = f"stumpworks_workbench:PolicyTree{name}"
        yield Offer(f"policy-{name.lower()}", target, "The rules of a file, as a tree")


@hookimpl
def stumpworks_stumps() -> Iterator[Offer]:
    """Offer the test on a part of a date."""
    summary = "A test on the hour, weekday, day or month of a date"
    yield Offer(
        "calendar", "stumpworks_workbench:calendar_stump", summary, example=_CALENDAR_EXAMPLE
    )


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer cases of the calendar stump and of written rules, and one of the exports."""
    yield Offer("exports", "stumpworks_workbench.exporters.cases:exports")
    for name in "busy_hours", "days_off":
        yield Offer(name, f"stumpworks_workbench.calendar.cases:{name}")
    for name in "first_match", "written_leaves":
        yield Offer(name, f"stumpworks_workbench.policy.cases:{name}")


@hookimpl
def stumpworks_exporters() -> Iterator[Offer]:
    """Offer the formats of ``stumpworks export``."""
    for name, target, summary, extensions in _EXPORTERS:
        example = {"dialect": "sqlite"} if name == "sql" else {}  # Python comes with it.
        target = f"stumpworks_workbench.{target}"
        yield Offer(name, target, summary, example=example, extensions=extensions)


@hookimpl
def stumpworks_readers() -> Iterator[Offer]:
    """Offer the formats of tables."""
    package = "stumpworks_workbench.files.formats"
    for name, module, summary, extensions in _READERS:
        target, data = f"{package}.{module}:{module.title()}Reader", f"{package}.samples:{module}"
        yield Offer(name, target, summary, data=data, extensions=extensions)


@hookimpl
def stumpworks_commands() -> Iterator[Offer]:
    """Offer the commands, each in a module of its own name."""
    for name, summary in _COMMANDS.items():
        yield Offer(name, f"stumpworks_workbench.commands.{name}:{name}", summary)


@hookimpl
def stumpworks_displays() -> Iterator[Offer]:
    """Offer the picture of a tree to notebooks."""
    yield Offer("tree", "stumpworks_workbench.pictures.notebook:display_tree", "A tree's picture")
