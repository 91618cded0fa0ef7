"""What a guard's proof rests on. A change to any of it makes the proof stale."""

import ast
import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from mutgate.errors import CannotCheck
from mutgate.files import digest
from mutgate.gates.guards.definition import Guard
from mutgate.gates.guards.digests import code_digest, data_digest, definition_digest, parse
from mutgate.project.layout import is_test_code, is_within, normal_path
from mutgate.project.scopes import dotted, resolve_scope

Triggers = dict[str, str | None]  # a digest by name; None for what is gone
_IMPORT = re.compile(rb"(?:\bfrom [\w. ]+?)?\bimport\b(?: *\([^)]*\)|(?:\\\r?\n|[^\r\n;])+)")
_PYTHON_NAME = re.compile(r"[\w.]+")


@dataclass(frozen=True)
class Tree:
    """Paths are from the project root."""

    files: Collection[str]
    modules: Collection[str]
    read: Callable[[str], bytes]
    pytest_settings: Callable[[str], object] = lambda _: None

    def module(self, name: str) -> str | None:
        """The file of `shop.merge` or `shop/merge.py`, which need not be among the sources."""
        if normal_path(name) in self.files:
            return normal_path(name)
        for candidates in (self.modules, [path for path in self.files if path.endswith(".py")]):
            try:
                path = resolve_scope(name, candidates)
            except CannotCheck:
                continue
            return next((each for each in (path, f"{path}/__init__.py") if each in self.files), None)
        return None

    def digest(self, path: str) -> str | None:
        if path not in self.files:
            return None
        return (code_digest if path.endswith(".py") else data_digest)(self.read(path))

    def function_digest(self, name: str) -> str | None:
        module, _, function = name.partition(":")
        path = self.module(module)
        return definition_digest(self.read(path), function) if path else None


def triggers_of(guard: Guard, tree: Tree) -> Triggers:
    stubs = tuple(code_digest(stub.encode()).split()[-1] for stub in guard.stubs)
    declared = {key: value for key, value in vars(replace(guard, stubs=stubs)).items() if value}
    triggers: Triggers = {"definition": digest(sorted(declared.items()))}
    if guard.target:
        triggers[f"target {guard.target}"] = tree.function_digest(guard.target)
    for patch in guard.patches:
        triggers[f"patch {patch}"] = tree.digest(patch)
        if not guard.target and patch in tree.files:
            triggers |= {f"target {path}": tree.digest(path) for path in _patched(tree.read(patch), tree)}
    for path, tests in check_files(guard, tree).items():
        is_code = path.endswith(".py")
        triggers[f"check {path}"] = code_digest(tree.read(path), tests) if is_code else tree.digest(path)
    for pattern in guard.rerun_on:
        triggers[f"rerun-on {pattern}"] = _matched(pattern, tree)
    return triggers


def check_files(guard: Guard, tree: Tree) -> dict[str, set[str] | None]:
    """The check's and the controls' own files, each with the tests that are named in it; None for all."""
    found: dict[str, set[str] | None] = {}
    selected = list(_named(_command_words(guard.command or "", tree), tree))
    for arguments in filter(None, (guard.tests, guard.controls)):
        # With -k or -m alone, any test may be chosen.
        selected += list(_named(arguments, tree)) or _named(["."], tree)
    for path, test in selected:
        if test and (named := found.setdefault(path, set())) is not None:
            named.add(test)
        else:
            found[path] = None
    queue = list(found)
    while queue:
        for helper in _helpers(queue.pop(), tree):
            if helper not in found:
                found[helper] = None
                queue.append(helper)
    return found


def own_files(guard: Guard, tree: Tree) -> set[str]:
    """The check itself: its test code, or its command's scripts. What those read or try out is not."""
    named = [
        path
        for path, _ in _named(_command_words(guard.command or "", tree), tree)
        if path not in tree.modules
    ]
    scripts = (path for path in named if path.endswith((".py", ".sh")) or "." not in posixpath.basename(path))
    tests = (path for path, _ in _named((*guard.tests, *guard.controls), tree))
    serving = (path for path in check_files(guard, tree) if path.endswith(".py") and is_test_code(path))
    return {*scripts, *tests, *serving}


def _named(words: Iterable[str], tree: Tree) -> Iterator[tuple[str, str]]:
    """Each file that the words name, with the test in it; empty for the whole file."""
    for word in words:
        place, _, test = word.partition("::")
        place = normal_path(place)
        if place in tree.files:
            yield place, test.partition("[")[0]
        else:
            inside = (path for path in tree.files if is_within(path, place))
            yield from ((path, "") for path in inside if path.endswith(".py") and is_test_code(path))


def _command_words(command: str, tree: Tree) -> Iterator[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    previous = ""
    for word in lexer:
        yield (previous == "-m" and (tree.module(f"{word}.__main__") or tree.module(word))) or word
        previous = word


def _helpers(path: str, tree: Tree) -> Iterator[str]:
    """The conftest files above a test, and what it imports that is not among the sources."""
    if not path.endswith(".py"):
        return
    if is_test_code(path):
        conftests = (str(folder / "conftest.py") for folder in PurePosixPath(path).parents)
        yield from (each for each in conftests if each in tree.files)
    names: set[str] = set()
    for node in _nodes_with_imports(tree.read(path)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.update(f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
            names.add(node.module or "")
    for folder in PurePosixPath(path).parents:
        for name in filter(None, names):
            stem = folder / name.replace(".", "/")
            for each in (f"{stem}.py", f"{stem}/__init__.py"):
                if each in tree.files and each not in tree.modules:
                    yield each


def _nodes_with_imports(content: bytes) -> Iterator[ast.AST]:
    """--status has no interpreter of the project's to ask, so newer syntax is read an import at a time."""
    trees = [whole] if (whole := parse(content)) else filter(None, map(parse, _IMPORT.findall(content)))
    return (node for tree in trees for node in ast.walk(tree))


def _patched(patch: bytes, tree: Tree) -> Iterator[str]:
    for header in re.findall(r"(?m)^--- ([^\t\r\n]+)", patch.decode(errors="replace")):
        parts = header.split("/")
        tails = (posixpath.join(*parts[skipped:]) for skipped in range(len(parts)))
        if path := next((tail for tail in tails if tail in tree.files), None):
            yield path


def _matched(pattern: str, tree: Tree) -> str | None:
    if ":" in pattern:
        return tree.function_digest(pattern)
    wanted = normal_path(pattern)
    paths = [
        path
        for path in tree.files
        if fnmatchcase(path, wanted)
        or fnmatchcase(path, wanted.replace("**/", ""))
        or is_within(path, wanted)
    ]
    if not paths and _PYTHON_NAME.fullmatch(pattern):
        paths = [path for path in tree.modules if f".{pattern}." in f".{dotted(path)}."]
    each = [(path, str(tree.digest(path)).split()) for path in sorted(paths)]
    forms = (digest([(path, words[form]) for path, words in each]) for form in (0, -1))
    return " ".join(dict.fromkeys(forms)) if paths else None
