"""A project and its modules, each with the settings that apply to it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from mutgate.errors import CannotCheck
from mutgate.project.config import Config, Lane, Runner, ScopeSettings
from mutgate.project.layout import Layout, find_layout, is_within
from mutgate.project.scopes import resolve_scope


@dataclass(frozen=True)
class Suite:
    """Which tests judge a module, and how they are run. Modules with equal suites share workers."""

    tests: tuple[str, ...] = ()
    lane: Lane = Lane.CPU
    runner: Runner = Runner.FORK
    python: str | None = None
    jobs: int | None = None
    only: tuple[str, ...] = ()  # if any: of those tests, only these files, or functions as `file::name`


@dataclass(frozen=True)
class Module:
    path: str
    name: str
    suite: Suite
    excluded: str | None = None  # the reason


@dataclass(frozen=True)
class Project:
    root: Path
    config: Config
    layout: Layout
    modules: tuple[Module, ...]

    def scope_paths(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(resolve_scope(name, self.layout.modules) for name in names)


def load_project(root: Path, config: Config, files: Collection[str]) -> Project:
    layout = find_layout(root, config, files)
    if not layout.modules:
        raise CannotCheck(
            f"Found no Python sources in {root}.",
            'Run mutgate in the project\'s folder, or set source = ["path"] under [tool.mutgate].',
        )
    scopes = [(_configured_scope(name, layout), settings) for name, settings in config.scopes.items()]
    scopes.sort(key=lambda scope: len(scope[0]))
    modules = [
        _module(path, layout, config, [settings for scope, settings in scopes if is_within(path, scope)])
        for path in layout.modules
    ]
    return Project(root, config, layout, tuple(modules))


def _configured_scope(name: str, layout: Layout) -> str:
    try:
        return resolve_scope(name, layout.modules)
    except CannotCheck as error:
        raise CannotCheck(f"In [tool.mutgate.scopes]: {error.cause}", error.remedy) from error


def _module(path: str, layout: Layout, config: Config, outermost_first: list[ScopeSettings]) -> Module:
    suite, excluded = Suite(config.tests), _filtered(path, config)
    for scope in outermost_first:
        given = {key: value for key, value in vars(scope).items() if value is not None}
        excluded = given.pop("exclude", excluded)
        suite = replace(suite, **given)
    suite = replace(suite, tests=(*config.pytest_options, *suite.tests))
    return Module(path, layout.module_name(path), suite, excluded)


def _filtered(path: str, config: Config) -> str | None:
    if config.only_mutate and not any(fnmatch(path, pattern) for pattern in config.only_mutate):
        return "outside mutmut's only_mutate"
    if any(fnmatch(path, pattern) for pattern in config.do_not_mutate):
        return "in mutmut's do_not_mutate"
    return None
