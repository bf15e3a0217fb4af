"""Choosing what to compare."""
import os
from todo_lint.repo.base import base_name
from todo_lint.repo.change import Change
from todo_lint.repo.snapshot import Folder, Revision


def find_change(top, git, settings, since=None, message=None):
    after = Folder(top, settings)
    head = git and git.commit_id("HEAD")
    if not git:
        return Change(after)
    branch = git.ask("symbolic-ref", "-q", "--short", "HEAD")
    base = base_name(git, after)
    tip = base and git.commit_id(base)
    kw = dict(git=git, branch=branch, base=base, targets_base=branch == base, message=message)
    if "GIT_INDEX_FILE" in os.environ or message is not None:
        other = [n[8:] for n in os.environ if n.startswith("GITHEAD_")] or [git.commit_id("MERGE_HEAD")]
        tips = [one for one in (head, *other) if one]
        befores = [Revision(git, one, settings) for one in tips]
        return Change(Revision(git, "", settings), befores, in_commit=True, tips=tips, base_tip=tip, **kw)
    if not head:
        return Change(after, **kw)
    if since or branch != base:
        old = git.ask("merge-base", since or tip or "HEAD", "HEAD")
    else:
        now = Revision(git, head, settings)
        tip = old = head if any(after.differs(now, p) for p in settings.files) else git.commit_id("HEAD^")
    return Change(after, [Revision(git, old, settings)] if old else [], tips=[head], base_tip=tip, **kw)
