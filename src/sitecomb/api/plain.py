"""Turns the values of the Python API into what JSON can hold, so that both have the same fields."""

import dataclasses
import os
from collections.abc import Mapping
from datetime import datetime


def plain(value: object) -> object:
    """Return the value with each record as a dict, and each path and time as text."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    match value:
        case Mapping():
            return {key: plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case os.PathLike():
            return os.fspath(value)
        case datetime():
            return f"{value:%Y-%m-%dT%H:%M:%SZ}"
    return value
