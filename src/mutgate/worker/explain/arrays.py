"""The contents of arrays, tensors and data frames, read without importing their libraries."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Any

from .messages import Array

_MOST_ELEMENTS = 10_000  # that are kept, so that a difference can be shown
_ancestors = type.__dict__["__mro__"].__get__


def _library_class(value: object) -> tuple[str, str]:
    for kind in _ancestors(type(value)):
        module, name = (type.__dict__[each].__get__(kind) for each in ("__module__", "__name__"))
        if (found := (str(module).partition(".")[0], name)) in _CLASSES:
            return found
    return "", ""


def is_array(value: object) -> bool:
    return _library_class(value) in _CLASSES


def description(value: Any) -> str:
    name = _library_class(value)[1]
    if name == "generic":
        return repr(value.item())
    kind = f" {value.dtype}" if name != "DataFrame" else ""
    return f"<{name} {tuple(value.shape)}{kind}>"


def contents(value: Any) -> Iterator[tuple[str, Array | str]]:
    """Each with its path inside the value. It may raise anything, as a tensor with no storage does."""
    library, name = _library_class(value)
    if library == "torch":
        yield ".requires_grad", repr(value.requires_grad)
        plain = value.detach().cpu()
        yield "", _array(plain.to_dense() if plain.is_sparse else plain)
    elif name == "DataFrame":
        for number, label in enumerate(value.columns):
            column = value.iloc[:, number] if library == "pandas" else value[label]
            yield f"[{label!r}].dtype", str(column.dtype)
            yield f"[{label!r}]", _array(column.to_numpy())
        yield ".columns", repr(list(value.columns))
    elif name == "generic":
        yield ".dtype", str(value.dtype)
    else:
        yield "", _array(value.to_numpy() if library in ("pandas", "polars") else value)
    if library == "pandas" and name != "Index":
        yield ".index", _array(value.index.to_numpy())


def _array(value: Any) -> Array:
    flat = value.reshape(-1)
    elements = flat[:_MOST_ELEMENTS].tolist()
    rest = flat[_MOST_ELEMENTS:]
    is_raw = hasattr(rest, "tobytes") and not rest.dtype.hasobject
    digest = zlib.crc32(rest.tobytes() if is_raw else repr(rest.tolist()).encode())
    return Array(list(value.shape), elements, digest)


_CLASSES = {
    *(("numpy", "ndarray"), ("numpy", "generic"), ("torch", "Tensor"), ("jax", "Array"), ("cupy", "ndarray")),
    *((library, name) for library in ("pandas", "polars") for name in ("DataFrame", "Series")),
    ("pandas", "Index"),
}
