"""Why history is missing, and the setting that brings it (H1)."""

from __future__ import annotations

from todo_lint.repo.branches import unique
from todo_lint.repo.ci import GITHUB, GITLAB, find_service
from todo_lint.repo.errors import Gap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.repo.git import GitReader


def is_shallow(git: GitReader) -> bool:
    return git.ask("rev-parse", "--is-shallow-repository") == "true"


def gap(git: GitReader, problem: str, remedy: str) -> Gap:
    """`remedy` is what helps in a full clone. A shallow one needs its history first."""
    service = find_service()
    setting = service and service.deepen
    if is_shallow(git):
        problem += ": the clone is shallow"
        usual = f"on GitHub, {GITHUB.deepen}; on GitLab, {GITLAB.deepen}"
        remedy = setting or f"run `git fetch --unshallow` ({usual})"
    elif setting:
        remedy = f"{setting} and {remedy}"
    return Gap(
        f"nothing to compare with: {problem}", f"{remedy}, or pass --no-history to judge the files alone"
    )


def no_merge_base(git: GitReader, name: str | None, is_here: bool) -> Gap:
    if not name:
        return gap(
            git, "no base branch was found", 'fetch it, or name it with `base = "…"` in .todo-lint.toml'
        )
    if not is_here:
        fetch = f"git fetch origin {name}:refs/remotes/origin/{name}"
        return gap(
            git,
            f"the branch {name} is not in this clone",
            f"run `{fetch}` (or correct `base` in the settings, or the README's Base: line)",
        )
    return gap(git, f"no commit is shared with {name}", "name a commit of this branch with --base")


def no_commit(git: GitReader, commit: str, role: str) -> Gap:
    return gap(git, f"{role}, {commit:.40}, is not in this clone", f"run `git fetch origin {commit}`")


def not_fetched(names: list[str]) -> Gap:
    fetches = "; ".join(f"git cat-file -e {name}" for name in unique(names))
    return Gap(
        "this partial clone lacks an earlier version of a file",
        f"fetch it with `{fetches}`, clone without a filter, or pass --no-history",
    )
