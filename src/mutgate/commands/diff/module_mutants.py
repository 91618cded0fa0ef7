"""Each module's mutants, made only when they are first needed."""

from dataclasses import replace

from mutgate.commands.measuring import narrowed
from mutgate.mutants.model import Mutant, Source
from mutgate.session.resources import Session
from mutgate.session.task import Task, list_mutants, mutant_requests


class ModuleMutants:
    def __init__(self, session: Session, task: Task) -> None:
        self._session, self._task = session, replace(task, mutants=None)
        self.sources: dict[str, Source] = {}
        self.paths = {module.path for module in task.chosen.modules}
        self._made: dict[tuple[str, bool], list[Mutant]] = {}

    def of(self, path: str, *, stubs: bool = False) -> list[Mutant]:
        """With those that are noise or suppressed."""
        if (path, stubs) not in self._made:
            task = replace(narrowed(self._task, {path}), stubs=stubs)
            self.sources[path] = mutant_requests(self._session, task)[path].source
            self._made[path, stubs] = list_mutants(self._session, task).by_path[path]
        return self._made[path, stubs]
