"""Which of the merge base's tests a change may have weakened, as far as its text shows."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from mutgate.errors import CannotCheck, Unreadable
from mutgate.project.layout import is_among_tests, is_within
from mutgate.project.pytest_settings import PYTEST_SETTINGS, Naming, as_file, pytest_settings
from mutgate.project.tables import read_toml
from mutgate.selection.change import Change
from mutgate.selection.syntax_of_tests import (
    Function,
    bound_by,
    code_of,
    first_line,
    functions,
    members,
    names_in,
    only_grows,
)
from mutgate.selection.tests_of_change import changed_doctests, is_test_file_of, with_importers
from mutgate.workspace.syntax import Parse

# pytest acts on these names wherever it finds them, though no code mentions them.
_FOUND_BY_PYTEST = re.compile(
    r"pytest\w+|collect_ignore\w*|__test__|\*|(async)?(set_?up|tear_?down)\w*", re.I
)
_ONLY_REPORTING = re.compile(r"markers|minversion|cache_dir|console_output_style|(log|junit|verbosity)_\w+")


@dataclass
class Exposure:
    """Paths are from the project root, and lines are the merge base's."""

    functions: dict[str, list[range]] = field(default_factory=dict)  # of test code, edited or gone
    surrounded: set[str] = field(default_factory=set)  # files, any of whose tests may now run differently
    data: set[str] = field(default_factory=set)  # edited or deleted files that tests may read
    is_of_all: bool = False  # the settings have changed
    files: set[str] = field(default_factory=set)  # that hold those tests; empty if any file may
    lost_words: set[str] = field(default_factory=set)  # that a test file now has at most half as often

    def __bool__(self) -> bool:
        return bool(self.functions or self.surrounded or self.data or self.is_of_all)


def find_exposure(change: Change, parse: Parse, arguments: Collection[str]) -> Exposure:
    exposure, layout = Exposure(), change.snapshot.project.layout
    for path in change.own_files:
        if is_test_file_of(change, path):
            _compare_code(change, path, parse, exposure)
        elif path in PYTEST_SETTINGS:
            exposure.is_of_all |= _selection(path, change.before(path)) != _selection(
                path, change.after(path)
            )
        elif is_among_tests(path) and not path.endswith(".py") and change.before(path) is not None:
            exposure.data.add(path)
    exposure.surrounded = with_importers(change, exposure.surrounded)
    for path, (before, after) in changed_doctests(change, parse, arguments).items():
        if lost := [lines for text, lines in before.items() if not any(text in each for each in after)]:
            exposure.functions.setdefault(path, []).extend(lost)
    readers = {path: _may_read(change, path) for path in exposure.data}
    if not exposure.is_of_all and all(readers.values()):
        edited = {*exposure.functions, *(path for found in readers.values() for path in found)}
        exposure.files = exposure.surrounded | edited | with_importers(change, edited - set(layout.modules))
    return exposure


def words_in(text: bytes) -> list[str]:
    return [each.decode() for each in re.findall(rb"\w+", text)]


def _may_read(change: Change, path: str) -> list[str]:
    """The test code that names the file, or else a folder above it."""
    tests = change.snapshot.project.layout.tests
    for name in reversed(path.split("/")):
        if found := [each for each in tests if name.encode() in (change.after(each) or b"")]:
            return found
    return []


def _selection(name: str, content: bytes | None) -> object:
    """The settings in the file that decide which tests run, and when they fail."""
    with as_file(name, content) as file:
        try:
            own = {
                key: value
                for key, value in pytest_settings(file).items()
                if not _ONLY_REPORTING.fullmatch(key)
            }
            tools = read_toml(file.with_name("pyproject.toml")).table("tool")
            ours, scopes = tools.table("mutgate").values, tools.table("mutgate", "scopes")
            of_scopes = {scope: scopes.table(scope).texts("tests") for scope in scopes.values}
        except CannotCheck:  # the change mends the file, so no test ran before
            return None
    of_mutmut = {key: value for key, value in tools.table("mutmut").values.items() if "test" in key}
    return (
        own,
        ours.get("tests"),
        ours.get("gpu-marker"),
        {k: v for k, v in of_scopes.items() if v},
        of_mutmut,
    )


def _compare_code(change: Change, path: str, parse: Parse, exposure: Exposure) -> None:
    before, is_conftest = change.before(path), posixpath.basename(path) == "conftest.py"
    if before is None and not is_conftest:
        return
    try:
        old, new = parse(path, before or b""), parse(path, change.after(path) or b"")
    except Unreadable:
        return
    naming, tests = change.snapshot.project.layout.naming, change.snapshot.project.layout.tests
    mentioned = names_in(old)
    if is_conftest:  # a new fixture overrides its namesake for the tests that were there already
        others = (each for each in tests if is_within(each, posixpath.dirname(path) or "."))
        texts = (change.after(each) or b"" for each in others if each not in change.own_files)
        mentioned.update(*(re.findall(r"\w+", text.decode(errors="replace")) for text in texts))
    edited = _edited_functions(old, new, naming)
    names = _changed_names(old, new, mentioned)
    is_shared = is_conftest or with_importers(change, [path]) != {path}
    if names is None or (names and is_shared):
        exposure.surrounded.add(path)
    else:
        edited += [node for _, node in functions(old) if names & names_in(node)]
    was, now = (Counter(words_in(each or b"")) for each in (before, change.after(path)))
    exposure.lost_words.update(word for word in was if 2 * now[word] <= was[word])
    if edited:
        exposure.functions[path] = [range(first_line(each), (each.end_lineno or 0) + 1) for each in edited]


def _edited_functions(old: ast.Module, new: ast.Module, naming: Naming) -> list[Function]:
    """Not a test that has only grown, or that has another test's name in the same class."""
    before, after = dict(functions(old)), dict(functions(new))
    renamed = {
        (name.rpartition("::")[0], code_of(node))
        for name, node in after.items()
        if name not in before and naming.is_function(node.name)
    }

    def is_kept(name: str, node: Function) -> bool:
        is_test = naming.is_function(node.name)
        if name not in after:
            return is_test and (name.rpartition("::")[0], code_of(node)) in renamed
        return code_of(node) == code_of(after[name]) or (is_test and only_grows(node, after[name]))

    return [node for name, node in before.items() if not is_kept(name, node)]


def _changed_names(old: ast.Module, new: ast.Module, mentioned: set[str]) -> set[str] | None:
    """Those of the old code's names that now stand for something else. None if any test may be affected."""
    before, after = _statements(old), _statements(new)
    classes = {f"{prefix}{node.name}::" for prefix, node in members(old) if isinstance(node, ast.ClassDef)}
    names = set[str]()
    for key in before.keys() ^ after.keys():
        (prefix, name, _), node = key, before.get(key) or after[key]
        if isinstance(node, Function) and (key in before or not _is_found_by_pytest(node)):
            names |= {name} & mentioned if key in after else set()
        elif prefix and prefix not in classes:
            continue
        elif (
            not name
            or _FOUND_BY_PYTEST.fullmatch(name)
            or isinstance(node, Function)
            or (key in before and (isinstance(node, ast.ClassDef) or name.lower().startswith("test")))
        ):
            return None
        elif name in mentioned:
            names.add(name)
    others = (node for node in before.values() if isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr))
    passes_one_on = any(names & (names_in(node) - bound_by(node)) for node in others)
    return None if passes_one_on else names


def _is_found_by_pytest(function: Function) -> bool:
    is_autouse = any("autouse" in ast.unparse(each) for each in function.decorator_list)
    return is_autouse or bool(_FOUND_BY_PYTEST.fullmatch(function.name))


def _statements(module: ast.Module) -> dict[tuple[str, str, str], ast.stmt]:
    """By their classes, each name that they bind, and their code. A function counts by its name alone."""
    found: dict[tuple[str, str, str], ast.stmt] = {}
    for prefix, node in members(module):
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.ImportFrom("__future__") | ast.Try():
                continue
            case ast.If(test) if "__name__" in names_in(test):
                continue
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for each in aliases:
                    origin = f"{getattr(node, 'module', '')} {each.name}"
                    found[prefix, each.asname or each.name, origin] = node
                continue
            case ast.ClassDef():
                code = "".join(map(ast.dump, (*node.decorator_list, *node.bases, *node.keywords)))
            case ast.If(test):
                code = ast.dump(test)
            case _:
                code = "" if isinstance(node, Function) else ast.dump(node)
        found |= {(prefix, name, code): node for name in bound_by(node) or [""]}
    return found
