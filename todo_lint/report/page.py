"""`report`: the board as one HTML file that needs nothing else."""

import base64
import hashlib
import os
import time
from importlib.resources import files

import jinja2

from todo_lint.formats.markdown import headings
from todo_lint.formats.text import Pattern
from todo_lint.repo.snapshot import README, Snapshot
from todo_lint.repo.writing import sweep_drafts, write_atomically
from todo_lint.report import markup
from todo_lint.report.claims import claims_of
from todo_lint.report.graph import groups_of
from todo_lint.report.history import history_of
from todo_lint.report.phases import phases_of
from todo_lint.report.replies import Draft
from todo_lint.report.replies.team import ago
from todo_lint.report.rows import rows_of
from todo_lint.steps import queries
from todo_lint.steps.board import Board
from todo_lint.steps.session import Session
from todo_lint.store.errors import Refusal
from todo_lint.store.work import PAGE_SIGNATURE

STATUS_PAGE = "docs/status.html"
_HINT = "choose another file: todo-flow report -o PATH"
_SCRIPTS = ("common.js", "filters.js", "address.js", "keys.js", "drawing.js")
_PLAIN_NAME = Pattern(r"[^\[\]<>*`\\]{1,60}")


def report(session: Session, output: str | None = None) -> Draft:
    """Write the page. `output` is relative to the current folder; the default is docs/status.html."""
    path = os.path.abspath(output or os.path.join(session.clone.here, STATUS_PAGE))
    if output and not os.path.basename(output):
        raise Refusal(f"{output} names a folder", _HINT)
    _require_ours(path)
    page = render(queries.current_board(session))
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    except OSError as error:
        raise Refusal(f"cannot make the folder {os.path.dirname(path)}: {error.strerror}", _HINT) from error
    sweep_drafts(path)
    write_atomically(path, page)
    return {"message": f"Wrote {output or path}", "paths": [path]}


def render(board: Board) -> str:
    loader = jinja2.PackageLoader("todo_lint.report", "assets")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    rows, phases = rows_of(board), phases_of(board.files.plan)
    queue = [root_id for root_id in board.queue() if root_id in rows]
    history = history_of(board.files.archive, rows)
    groups, anchors = groups_of(rows, phases, history), {*rows, *phases, *history.finished}
    templates.filters |= {
        "inline": markup.inline,
        "literal": markup.literal,
        "linked": lambda text: markup.with_task_links(text, anchors),
        "ago": ago,
        "utc": lambda moment: time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(moment)),
    }
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    page = templates.get_template("page.html").render(
        style=style,
        script=script,
        policy=_policy(style, script),
        name=_project_name(board.files),
        base=board.txn.base,
        now=time.time(),
        rows=rows,
        lanes=queries.lanes_of(board),
        progress=queries.board_progress(board),
        claims=claims_of(board, rows, queue),
        queue=queue,
        phases=phases,
        groups=groups,
        nodes={anchor: node for group in groups for anchor, node in group.nodes.items()},
        history=history,
        jottings=board.tree.jottings,
        archive=board.txn.settings.archive,
    )
    return page + "\n"


def _project_name(snapshot: Snapshot) -> str:
    """The plan's name for it, else the README's. The folder's would differ from clone to clone."""
    first = next(headings(snapshot.text(README) or ""), None)
    is_name = first and first.level == 1 and _PLAIN_NAME.fullmatch(first.text)
    return snapshot.plan.name or (first.text if first and is_name else "Backlog")


def _asset(name: str) -> str:
    """Read an asset with LF even from a checkout that has CRLF, since that is what a browser hashes."""
    return files("todo_lint.report").joinpath("assets", name).read_text("utf-8")


def _policy(style: str, script: str) -> str:
    """Return the policy by which a browser fetches nothing, and runs only the page's style and script."""

    def digest(text: str) -> str:
        return "'sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() + "'"

    own = f"style-src {digest(style)}; script-src {digest(script)}"
    return f"default-src 'none'; {own}; base-uri 'none'; form-action 'none'"


def _require_ours(path: str) -> None:
    if not os.path.lexists(path):
        return
    if not os.path.isfile(path):
        raise Refusal(f"{path} is not a file", _HINT)
    with open(path, "rb") as file:
        head = file.read(512)
    if head and not (b"<!doctype html>" in head.lower()[:20] and PAGE_SIGNATURE in head):
        raise Refusal(f"{path} is not a page that `todo-flow report` wrote, and is left alone", _HINT)
