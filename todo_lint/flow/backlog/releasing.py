"""`release`: Unreleased becomes a version, in one commit. Tagging is left to the user."""

from __future__ import annotations

import shlex
import time

from todo_lint.flow.board import Board
from todo_lint.flow.branches.places import listed
from todo_lint.flow.branches.pulls import with_proposal
from todo_lint.formats.changelog import release as changelog
from todo_lint.formats.changelog.headings import version_order
from todo_lint.formats.text import Pattern
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.flow.replies import Reply
    from todo_lint.flow.session import Session
    from todo_lint.store.transaction import Transaction
    from todo_lint.store.view import View

_VERSION = Pattern(r"[0-9]+(\.[0-9]+)+([-+.]?[0-9A-Za-z]+)*+")


def release(
    session: Session, *, version: str | None = None, base: str | None = None, yes: bool = False
) -> Reply:
    """Without `yes`, only propose the version."""
    session.use_base(base)
    if version is not None and not _VERSION.fullmatch(version.removeprefix("v")):
        raise Refusal(f"{version!r} is not a version", "write it as 1.2.0")

    def choose(view: View) -> str:
        if view.clone.has_git and view.branch_here != view.base:
            raise Refusal(f"a release is made on {view.base}", f"run `git switch {view.base}`")
        archive = Board(view).files.changelog
        if not archive.unreleased or not archive.unreleased.entries:
            raise Refusal("there is no entry under Unreleased", "finish a task first: run `todo-flow next`")
        if not version:
            return changelog.propose_version(archive)
        latest = changelog.latest_release(archive)
        number, last = version.removeprefix("v"), latest and latest.version
        if last and not base and version_order(number) <= version_order(last):
            raise Refusal(f"{version} is not above {last}", "give a higher version, or none")
        return number

    def step(txn: Transaction) -> Reply:
        chosen, archive = choose(txn), txn.files(txn.base).changelog
        previous = changelog.latest_release(archive)
        text = changelog.release(archive.text, chosen, time.strftime("%Y-%m-%d"))
        txn.commit(txn.base, {txn.settings.changelog: text}, f"chore(release): {chosen}")
        stale = _files_with(txn, previous.version) if previous and previous.version else []
        reply: Reply = {"message": f"Released {chosen}.", "version": chosen, "files": stale, "notes": []}
        if stale and previous:
            reply["notes"].append(f"These files still hold {previous.version}: {listed(stale)}")
        reply["command"] = _tag_command(txn, chosen) if txn.clone.has_git else "todo-flow next"
        if txn.proposal:
            reply["notes"].append(f"Once it is merged, run `{reply['command']}` on {txn.base}.")
        return with_proposal(txn, reply)

    if yes:
        return session.transact(step, request=("release", version))
    proposed = choose(session.view())
    command = shlex.join(
        ["todo-flow", "release", "--version", proposed, *(["--base", base] if base else []), "--yes"]
    )
    return {
        "message": f"The next version would be {proposed}. Nothing was written.",
        "version": proposed,
        "command": command,
    }


def _files_with(txn: Transaction, version: str) -> list[str]:
    if not txn.clone.has_git:
        return []
    tip = txn.require_tip(txn.base)
    pattern = f"(^|[^0-9.]){version.replace('.', '[.]').replace('+', '[+]')}($|[^0-9.]|[.]$|[.][^0-9])"
    rows = (txn.clone.git.ask("grep", "-lzIE", "-e", pattern, tip, "--") or "").split("\0")
    return [path for row in rows if row and (path := row.removeprefix(f"{tip}:")) not in txn.settings.files]


def _tag_command(txn: Transaction, version: str) -> str:
    """Tags start with `v`, unless the project's newest one does not."""
    options = ("--count=1", "--sort=-creatordate", "--format=%(refname:strip=2)")
    newest = txn.clone.ask("for-each-ref", *options, "refs/tags") or "v"
    tag = version if newest[0].isdigit() else f"v{version}"
    return f"git tag -a {tag} -m {tag}"
