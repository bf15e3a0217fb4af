"""`release`: Unreleased becomes a version, in one commit. Tagging is left to the user."""

import time
from typing import NamedTuple

from todo_lint.formats.changelog import release as changelog
from todo_lint.formats.changelog.edit import EMPTY
from todo_lint.formats.changelog.headings import version_order
from todo_lint.formats.text import Pattern
from todo_lint.repo.generators import find_generator
from todo_lint.repo.snapshot import Snapshot
from todo_lint.steps.board import Board
from todo_lint.steps.session import Session
from todo_lint.store.errors import Refusal
from todo_lint.store.remarks import PullRequest
from todo_lint.store.suggestions import NEXT
from todo_lint.store.transaction import Transaction

_VERSION = Pattern(r"[0-9]+(\.[0-9]+)+([-+.]?[0-9A-Za-z]+)*+|[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Proposed(NamedTuple):
    version: str
    base: str | None


class Released(NamedTuple):
    version: str
    previous: str | None
    stale_files: list[str]  # those that still hold the previous version
    tag: str | None  # the one to make, if there is a commit to put it on
    pull_request: PullRequest | None


def release(
    session: Session, *, version: str | None = None, base: str | None = None, yes: bool = False
) -> Proposed | Released:
    """Turn Unreleased into a version. Without `yes`, only propose its number."""
    session.use_base(base)
    if version is not None and not _VERSION.fullmatch(version.removeprefix("v")):
        raise Refusal(f"{version!r} is not a version", "write it as 1.2.0")

    today = time.strftime("%Y-%m-%d")

    def choose(txn: Transaction) -> str:
        if txn.checkouts.branch_here != txn.base:
            raise Refusal(f"a release is made on {txn.base}", f"run `git switch {txn.base}`")
        files = Board(txn).files
        if txn.settings.separate_archive and (generator := find_generator(txn.clone.here)):
            raise Refusal(f"{generator.name} makes this project's releases", generator.how)
        if not any(log.unreleased and log.unreleased.entries for log in (files.changelog, files.archive)):
            raise Refusal("there is no entry under Unreleased", NEXT.within("finish a task first: run {}"))
        if not version:
            return changelog.propose_version(files.changelog, today, files.archive)
        latest = changelog.latest_release(files.changelog)
        number, last = version.removeprefix("v"), latest and latest.version
        if last and not base and version_order(number) <= version_order(last):
            raise Refusal(f"{version} is not above {last}", "give a higher version, or none")
        return number

    def step(txn: Transaction) -> Released:
        chosen = choose(txn)
        latest = changelog.latest_release(txn.files.changelog)
        previous = latest.version if latest else None
        texts = {path: changelog.release(text, chosen, today) for path, text in _to_close(txn.files).items()}
        txn.commit(txn.base, texts, f"chore(release): {chosen}")
        tip = txn.branches.tip(txn.base)
        stale = _files_with(txn, tip, previous) if tip and previous else []
        return Released(chosen, previous, stale, _tag_for(txn, chosen) if tip else None, txn.pull_request)

    if yes:
        return session.transact(step, request=("release", version))
    return Proposed(choose(session.read()), base)


def _to_close(files: Snapshot) -> dict[str, str]:
    """Return the changelog's text, and that of a separate archive which has something unreleased."""
    settings, finished = files.settings, files.archive.unreleased
    if not (settings.separate_archive and finished and finished.entries):
        return {settings.changelog: files.changelog.text}
    notes = changelog.with_titles(files.changelog.text or EMPTY, finished)
    return {settings.changelog: notes, settings.archive: files.archive.text}


def _files_with(txn: Transaction, tip: str, version: str) -> list[str]:
    pattern = f"(^|[^0-9.]){version.replace('.', '[.]').replace('+', '[+]')}($|[^0-9.]|[.]$|[.][^0-9])"
    rows = (txn.clone.git.ask("grep", "-lzIE", "-e", pattern, tip, "--") or "").split("\0")
    return [path for row in rows if row and (path := row.removeprefix(f"{tip}:")) not in txn.settings.files]


def _tag_for(txn: Transaction, version: str) -> str:
    """Return the tag. It starts with `v`, unless the project's newest one does not."""
    options = ("--count=1", "--sort=-creatordate", "--format=%(refname:strip=2)")
    newest = txn.clone.ask("for-each-ref", *options, "refs/tags") or "v"
    return version if newest[0].isdigit() else f"v{version}"
