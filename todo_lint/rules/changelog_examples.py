"""The small files that the examples of the C, D and M rules are made of."""

from __future__ import annotations

from todo_lint.rules.rule import Example

RELEASE = "## [1.0.0] - 2026-01-15\n\n### Added\n\n- Export invoices as CSV.\n"
TASK = "- [ ] **FEAT-001** · P1 · mid · Send invoices\n  - Done when: one arrives; `pytest tests/mail`\n"
CHILD = "  - [ ] **FEAT-001.1** · low · Attach the file\n    - Done when: it opens; `pytest tests/attach`\n"
ENTRY = "- **FEAT-001** (feat): Send invoices. Validated: `pytest tests/mail`.\n"
ADDED = "### Added\n\n"


def changelog(*sections: str, unreleased: str = "") -> dict[str, str]:
    return {
        "CHANGELOG.md": "\n".join(filter(None, ["# Changelog\n", "## [Unreleased]\n", unreleased, *sections]))
    }


def tree(*tasks: str) -> dict[str, str]:
    return {"TODO.md": "# Active Backlog\n\n## Task Tree\n" + "\n" * bool(tasks) + "".join(tasks)}


def drain(unreleased: str, *children: str) -> Example:
    """FEAT-001 leaves the tree, and this is what Unreleased then holds."""
    return Example(tree() | changelog(unreleased=unreleased), tree(TASK, *children) | changelog())
