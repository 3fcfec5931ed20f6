"""The harnesses in fuzz/, without the fuzzer: on their seeds, and on all that once broke them."""

from importlib import import_module

import pytest

from fuzz import HARNESSES


@pytest.mark.parametrize(
    ("harness", "data"),
    [
        pytest.param(harness, data, id=f"{name}-{number}")
        for name in HARNESSES
        for harness in [import_module(f"fuzz.{name}")]
        for number, data in enumerate([*harness.SEEDS, *harness.FOUND])
    ],
)
def test_its_properties_hold(harness, data):
    harness.check(data)
