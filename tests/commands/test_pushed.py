import pytest

from mutgate.commands.diff.pushed import base_of_push
from mutgate.workspace.repository import Repository


@pytest.fixture
def commit(project):
    def make(name):
        project.write({name: ""})
        project.commit()
        return project.git("rev-parse", "HEAD").strip()

    return make


def base(project, monkeypatch, had, pushed):
    monkeypatch.setenv("PRE_COMMIT_FROM_REF", had)
    return base_of_push(Repository(project.root), pushed)


def test_a_push_of_the_default_branch_is_what_the_remote_lacks(project, commit, monkeypatch):
    had = commit("a")
    assert base(project, monkeypatch, had, commit("b")) == had


def test_a_new_branch_or_one_that_merged_the_default_is_compared_with_that(project, commit, monkeypatch):
    commit("a")
    project.git("switch", "-q", "-c", "topic")
    had = commit("b")
    assert base(project, monkeypatch, "", had) == "main"
    project.git("switch", "-q", "main")
    commit("c")
    project.git("switch", "-q", "topic")
    project.git("merge", "-q", "--no-edit", "main")
    assert base(project, monkeypatch, had, commit("d")) == "main"
