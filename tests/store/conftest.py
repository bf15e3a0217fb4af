"""The store is called directly here, with no command around it."""

import pytest
from in_process import environment
from projects import PROTECTED, REMOTE, ShellProject
from scratch import EMPTY_CHANGELOG, EMPTY_TREE, ENV

from todo_lint.store.backends import backend_for, base_named
from todo_lint.store.clone import Clone

TREE = EMPTY_TREE + "\n- [ ] **FEAT-001** · P2 · mid · one\n  - Done when: it works; `make test`\n"
SETTINGS = {"clone": "", "remote": REMOTE, "protected": PROTECTED, "protected remote": REMOTE + PROTECTED}


@pytest.fixture
def make(tmp_path):
    """Make a project of some kind, with one open root."""

    def project_of(kind):
        project = ShellProject(tmp_path / "project")
        if kind == "folder":
            project.write({"TODO.md": TREE, "CHANGELOG.md": EMPTY_CHANGELOG})
        else:
            project.start({"TODO.md": TREE}, SETTINGS[kind])
            project.server = project.publish() if "remote" in kind else None
        return project

    return project_of


@pytest.fixture
def begin():
    """Begin a transaction in a checkout, as a session does."""
    clones = []

    def transaction(place):
        clones.append(clone := Clone(str(place.path)))
        base = base_named(clone)
        backend = backend_for(clone, base)
        backend.fetch(clone, base)
        return backend(clone, base)

    with environment(ENV):
        yield transaction
    for clone in clones:
        clone.git.close()
