import pytest
from projects import NO_COVERAGE, SHOP, Project


@pytest.fixture
def project(tmp_path, request):
    """An empty git repository to build a project in."""
    project = Project.create(tmp_path)
    project.measures_supervisor = bool(request.node.get_closest_marker("supervisor"))
    if request.node.get_closest_marker("unmeasured") and not project.measures_supervisor:
        project.env |= NO_COVERAGE
    return project


@pytest.fixture
def shop(project):
    """A committed project with one strongly tested, one weakly tested and one untested function."""
    project.write(SHOP)
    project.commit()
    return project
