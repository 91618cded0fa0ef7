import pytest
from projects import SHOP, Project


@pytest.fixture
def project(tmp_path):
    """An empty git repository to build a project in."""
    return Project.create(tmp_path)


@pytest.fixture
def shop(project):
    """A committed project with one strongly tested, one weakly tested and one untested function."""
    project.write(SHOP)
    project.commit()
    return project
