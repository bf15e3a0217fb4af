"""The states in which commands are timed. Each takes a fresh repository there, mostly through the product."""

import json
import re

from bench import texts
from bench.history import PM, REVIEWER, WORKER
from bench.sites import Site, remove
from bench.texts import FIRST, SECOND

_WORK = {texts.WORK: "def export():\n    return []\n"}


def fresh(site: Site) -> None:
    """On the base, with nothing changed."""


def numbered(site: Site) -> None:
    """The same, in a clone that has given out an ID before."""
    site.run("todo-flow add 'Try it' --run 'pytest tests'")
    site.run("git checkout -- TODO.md")


def started(site: Site) -> None:
    """The first task is active, and its work is staged."""
    site.run("todo-flow next")
    site.write(_WORK | {".git/MESSAGE": f"feat(src): export invoices\n\nRefs: {FIRST}\n"})
    site.run("git add src")


def away(site: Site) -> None:
    """The first task is claimed, and the base is checked out."""
    site.run("todo-flow next --no-baseline")
    site.run("git switch main")


def drained(site: Site) -> None:
    """On a branch that adds an entry, takes its task out of the tree and ticks its box."""
    started(site)
    site.run("todo-flow done")


def unproved(site: Site) -> None:
    """That branch as one commit, which this clone's helper has not proved."""
    drained(site)
    site.run("git reset --soft main")
    site.run("git commit -m 'feat: export invoices'")
    remove(site.path / ".git/todo")


def adopted(site: Site) -> None:
    """The same with a real changelog, which may first need an Unreleased section."""
    site.run("todo-lint changelog --fix")
    site.run("git commit --all --allow-empty -m 'docs: open the changelog'")
    drained(site)


def staged(site: Site) -> None:
    """That branch's change, about to be committed."""
    drained(site)
    site.run("git reset --soft main")


def faulty(site: Site) -> None:
    """That branch, with two faults whose rules read history: a reworded release and an unknown ID."""
    drained(site)
    reword_release(site)
    entry = "- **FEAT-90000** (feat): Never planned. Validated: `pytest`.\n"
    site.write(
        {"CHANGELOG.md": site.read("CHANGELOG.md").replace("### Added\n\n", "### Added\n\n" + entry, 1)}
    )
    site.run("git commit --all -m 'docs: reword'")


def behind(site: Site) -> None:
    """The base has moved on since the drain."""
    drained(site)
    site.run("git switch main")
    site.write({"src/other.py": "OTHER = 1\n"})
    site.run("git add src")
    site.run("git commit -m 'feat: other work'")


def reverted(site: Site) -> None:
    started(site)
    site.run("todo-flow done --merge")
    site.run("git revert --no-edit -m 1 HEAD")


def published(site: Site) -> None:
    """A drained branch that the remote does not have yet."""
    site.run("git clone --bare . ../origin.git")
    site.run("git remote add origin ../origin.git")
    site.run("git fetch origin")
    drained(site)


def ahead(site: Site) -> None:
    """The remote's base has a commit to fetch."""
    published(site)
    commit = site.run("git commit-tree main^{tree} -p main -m 'chore: news'").output.strip()
    site.run(f"git push ../origin.git {commit}:refs/heads/main")
    site.run("git update-ref refs/remotes/origin/main main")  # a new git knows the remote by its path


def inputs(site: Site) -> None:
    """Files to hand to commands: tasks as JSON, and three sides of a changelog to merge."""
    tasks = [{"title": texts.title(n) + " again", "run": ["pytest tests"]} for n in range(5)]
    log = site.read("CHANGELOG.md")
    sides = {
        name: log.replace("### Added\n\n", f"### Added\n\n- From {name}.\n", 1) for name in ("ours", "theirs")
    }
    site.write({"tasks.json": json.dumps({"tasks": tasks}), "base": log, **sides})


def team(site: Site) -> None:
    """A worker, a reviewer and a pm. The worker has a question to read."""
    if not site.run("git for-each-ref refs/todo/journal").output:
        for profile in ("worker", "reviewer", "pm"):
            site.run(f"todo-flow join {profile}")
    site.run(f"todo-flow comment {SECOND} '@{WORKER} which currency?' --kind question --as {PM}")
    site.run(f"todo-flow attach {SECOND} README.md --as {PM}")


def working(site: Site) -> None:
    team(site)
    site.run(f"todo-flow next --no-baseline --as {WORKER}")
    site.write({f"../repo.todo/{FIRST}/{name}": text for name, text in _WORK.items()})
    site.run(f"git -C ../repo.todo/{FIRST} add src")


def handed_over(site: Site) -> None:
    working(site)
    site.run(f"todo-flow review {FIRST} -m 'see the export' --as {WORKER}")


def reviewing(site: Site) -> None:
    handed_over(site)
    site.run(f"todo-flow next --review --as {REVIEWER}")


def source_staged(site: Site) -> None:
    site.write(_WORK)
    site.run("git add src")


def hooked(runner: str, entry: str):
    """A staged drain, with `entry` as the one hook of pre-commit or prek."""

    def stage(site: Site) -> None:
        staged(site)
        hook = {"id": "hook", "name": "hook", "entry": entry, "language": "system"}
        hook |= {"always_run": True, "pass_filenames": False, "verbose": True}
        site.write({".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]})})
        site.run("git add .pre-commit-config.yaml")
        site.run(f"{runner} install")

    stage.__name__ = f"{runner}-{entry}"
    return stage


# Faults. A check that prints nothing is shown one of these first, to prove that it looks.


def reword_release(site: Site) -> None:
    lines = site.read("CHANGELOG.md").split("\n")
    entries = [n for n, line in enumerate(lines) if re.match(r" ?[-*+] ", line)]
    middle = entries[len(entries) // 2]
    lines[middle] = re.sub(r"[-*+] ", r"\g<0>Never: ", lines[middle], count=1)
    site.write({"CHANGELOG.md": "\n".join(lines)})
    site.run("git add CHANGELOG.md")


def all_reworded(site: Site) -> None:
    """On a branch, every entry of every release has a word more."""
    site.run("git switch -c reword")
    top, heading, released = site.read("CHANGELOG.md").partition("\n\n## [Unreleased]")
    opened, heading_below, released = released.partition("\n## [")
    released = re.sub(r"(?m)^(- .*?) (by|in|per|on|across|now) ", r"\1 only \2 ", released)
    site.write({"CHANGELOG.md": top + heading + opened + heading_below + released})
    site.run("git commit --all -m 'docs: reword'")


def commit_rewording(site: Site) -> None:
    reword_release(site)
    site.run("git commit -m 'docs: reword'")


def undo_work(site: Site) -> None:
    site.run(f"git rm {texts.WORK}")
    site.run("git commit --amend --no-edit")


def repeat_task(site: Site) -> None:
    site.write({"TODO.md": site.read("TODO.md") + texts.Root(1).text()})


def tick_early(site: Site) -> None:
    site.write({".claude/TODO.md": site.read(".claude/TODO.md") + "- [x] Ship it\n"})


def spoil_message(site: Site) -> None:
    site.write({".git/MESSAGE": "did some things\n"})
