"""`help()` is enough to use any public name, and the reference page says what `help()` does."""

import doctest
import inspect
from typing import Any

import numpy as np
import pytest
import reference
from numpydoc.docscrape import NumpyDocString

import dtcore

NAMES = reference.public_names()
NAMES |= {
    f"{name}.{each}": member
    for name, value in NAMES.items()
    for each, member in reference.public_members(value)
}


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_explains_and_types_every_parameter(name, tmp_path, monkeypatch):
    value, text = NAMES[name], inspect.getdoc(NAMES[name])
    assert text.splitlines()[0].endswith(".")
    entries = [entry for entry in NumpyDocString(text)["Parameters"] if entry.desc]
    explained = [part.strip(" *\\") for entry in entries for part in entry.name.split(",")]
    parameters = reference.parameters(value) if callable(value) else []
    assert sorted(explained) == sorted(each.name for each in parameters)
    assert [each.name for each in parameters if each.annotation in (Any, "Any", each.empty)] == []

    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(text, {"dtcore": dtcore, "np": np}, name, "", 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text() == reference.page(), "run `make reference`"
    assert [name for name in reference.public_names() if f"`{name}(" not in reference.page()] == []
