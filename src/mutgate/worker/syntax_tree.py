"""A script that parses its input, and writes the tree as plain values that another Python can read."""

import ast
import pickle
import sys
import warnings


def _plain(node: object) -> object:
    if isinstance(node, ast.AST):
        where = {name: getattr(node, name, None) for name in node._attributes}
        fields = {name: _plain(value) for name, value in ast.iter_fields(node)}
        return type(node).__name__, type(node).__mro__[1].__name__, fields, where
    return [_plain(each) for each in node] if isinstance(node, list) else node


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.stdout.buffer.write(pickle.dumps(_plain(ast.parse(sys.stdin.buffer.read())), 4))
