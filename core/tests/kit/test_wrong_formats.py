"""The kit finds the usual faults of exporters and readers."""

import itertools
from pathlib import Path

import pytest

from stumpworks import BaseExporter, BaseReader, Offer
from stumpworks.plugins.records import Plugin, Registration
from stumpworks.testing import list_checks
from stumpworks.testing.check import failures

COUNTER = itertools.count()


class Rules(BaseExporter):
    def export(self, model):
        return model.format_rules()


class Stamped(BaseExporter):
    def export(self, model):
        return str(next(COUNTER))


class Constant(Rules):
    def run(self, content, table):
        return {"prediction": [0] * len(table["X_0"])}


class FirstByte(BaseReader):
    def read(self, path):
        return [{"byte": list(path.read_bytes()[:1])}]


class Fragile(BaseReader):
    def read(self, path):
        return [{"byte": [path.read_bytes()[0]]}]


class Empty(BaseReader):
    def read(self, path):
        return [{"byte": []}]


def this_file():
    return Path(__file__), {"byte": [ord('"')]}


@pytest.mark.parametrize(
    ("cls", "failing"),
    [
        (Rules, []),
        (Stamped, ["export"]),
        (Constant, ["predictions"]),
        (FirstByte, []),
        (Fragile, ["damaged_file"]),
        (Empty, ["sample"]),
    ],
)
def test_only_the_faulty_check_fails(cls, failing):
    kind = "reader" if issubclass(cls, BaseReader) else "exporter"
    data = f"{__name__}:this_file" if kind == "reader" else None
    offer = Offer("mine", f"{__name__}:{cls.__name__}", data=data, extensions=(".py",))
    plugin = Plugin("mine", "mine", "1", (Registration(kind, offer, "mine", "mine"),))
    assert [check.name for check in list_checks(plugin) if list(failures([check]))] == failing


@pytest.mark.parametrize("extensions", [".csv", ("csv",), (".CSV",), (".csv.gz",)])
def test_an_extension_that_no_file_would_match_is_refused(extensions):
    with pytest.raises(ValueError, match="Extensions are written like"):
        Offer("mine", "module:Class", extensions=extensions)
