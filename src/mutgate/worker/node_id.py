"""pytest's id for a test, taken apart."""

from __future__ import annotations

from typing import NamedTuple


class NodeId(NamedTuple):
    file: str
    name: str = ""  # with its classes; empty in the id of a file or a folder
    parameters: str = ""  # with their brackets

    @classmethod
    def of(cls, text: str) -> NodeId:
        """Parameters may hold `::`, and a path may hold brackets."""
        file, _, title = text.partition("::")
        name, bracket, rest = title.partition("[")
        return cls(file, name, bracket + rest)

    @property
    def title(self) -> str:
        return self.name + self.parameters

    @property
    def function(self) -> str:
        """The id that all its cases share."""
        return f"{self.file}::{self.name}" if self.name else self.file
