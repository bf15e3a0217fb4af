"""The replies of the team's commands, reviews aside."""

import time
from collections.abc import Sequence

from todo_lint.report.briefing import briefing
from todo_lint.report.replies import Draft, Note, ended_text, reply_to
from todo_lint.report.replies.backlog import amended
from todo_lint.steps.describe import TaskInfo
from todo_lint.steps.prospects import FIRST_COMMANDS
from todo_lint.steps.teamwork import planning, roster, talk
from todo_lint.steps.teamwork import triage as triaging
from todo_lint.steps.teamwork.triage import Item, Trouble
from todo_lint.store.suggestions import STATUS, WAIT, new_check_for, suggest

_SHOWN = 10  # of each kind of item, in the text


@reply_to(roster.join)
def join(joined: roster.Joined) -> Draft:
    handle, role = joined.handle, joined.role
    text = briefing(handle, role, lease=joined.lease_minutes, require_review=joined.require_review)
    message = "\n".join(filter(None, (f"handle: {handle}", text, joined.prompt)))
    command = suggest("resume", joined.to_resume) if joined.to_resume else FIRST_COMMANDS[role]
    return {"handle": handle, "role": role, "message": message, "command": command}


@reply_to(roster.team)
def team(present: list[roster.Present]) -> Draft:
    agents, lines = [], []
    for handle, agent, holds in present:
        stages = {root_id: stage.value for root_id, stage in holds.items()}
        seen = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(agent["seen"]))
        facts = {key: agent[key] for key in ("profile", "role", "lanes", "cli")}
        agents.append({"handle": handle, "holds": stages, "seen": seen, **facts})
        lanes = f"lanes {', '.join(agent['lanes'])}" if agent["lanes"] else None
        holding = ", ".join(f"{root_id} ({stage})" for root_id, stage in stages.items()) or "idle"
        parts = (handle, agent["role"], agent["cli"], lanes, holding, f"seen {ago(agent['seen'])}")
        lines.append(" · ".join(filter(None, parts)))
    return {
        "agents": agents,
        "message": "\n".join(lines) or "Nobody has joined.",
        "command": suggest("triage") if agents else suggest("join"),
    }


@reply_to(roster.leave)
def leave(left: roster.Left) -> Draft:
    handed_back = f" and handed back {', '.join(left.released)}" if left.released else ""
    return {"message": f"{left.handle} has left{handed_back}."}


@reply_to(roster.sync)
def sync(synced: roster.Synced) -> Draft:
    notes: list[Note] = list(map(ended_text, synced.ended))
    if synced.stray_base:
        notes.append(f"Your {synced.stray_base} has commits of its own, and was left as it is.")
    return {"message": f"Up to date with {synced.remote}.", "notes": notes, "command": STATUS}


@reply_to(talk.comment)
def comment(commented: talk.Commented) -> Draft:
    task_id, unknown = commented.task_id, ", ".join(f"@{name}" for name in commented.unknown)
    notes: list[Note] = [f"Nobody here is called {unknown}."] if unknown else []
    return {"message": f"Commented on {task_id}.", "notes": notes, "command": suggest("show", task_id)}


@reply_to(talk.check)
def check(news: dict[str, str]) -> Draft:
    task_ids = sorted(news)
    return {
        "changes": [{"id": task_id, "change": news[task_id]} for task_id in task_ids],
        "message": "\n".join(f"{task_id}: {news[task_id]}" for task_id in task_ids) or "Nothing changed.",
        "command": suggest("show", *task_ids[:10], "--new") if news else WAIT,
    }


@reply_to(talk.attach)
def attach(stored: talk.Attachments) -> Draft:
    return _attachments(stored)


@reply_to(talk.attachments)
def attachments(stored: talk.Attachments) -> Draft:
    return _attachments(stored)


@reply_to(planning.need)
def need(needed: planning.Needed) -> Draft:
    root = needed.amended.task
    reply = amended(needed.amended, f"Added {root['id']}. {needed.by} waits for it, with its work kept.")
    if root["blocked"]:
        reply["notes"].append(new_check_for(root["id"]).within("It is blocked until {} and `ready`."))
    return reply


@reply_to(planning.assign)
def assign(root: TaskInfo) -> Draft:
    if "assignee" not in root:
        return {"message": f"{root['id']} is unassigned.", "command": suggest("triage")}
    return {
        "message": f"{root['id']} is assigned to {root['assignee']}.",
        "task": root,
        "command": suggest("triage"),
    }


@reply_to(planning.rank)
def rank(ranked: planning.Ranked) -> Draft:
    place = f"before {ranked.before}" if ranked.before else f"first in {ranked.task['priority']}"
    return {
        "message": f"{ranked.task['id']} is now {place}.",
        "task": ranked.task,
        "command": STATUS,
    }


@reply_to(planning.lanes)
def lanes(uses: list[planning.LaneUse]) -> Draft:
    lines = []
    for lane, claimed, agents in uses:
        parts = (
            lane["name"],
            lane["description"],
            f"{len(lane['roots'])} open, {claimed} claimed",
            ", ".join(agents),
        )
        lines.append(" · ".join(filter(None, parts)))
    return {"lanes": [use.lane for use in uses], "message": "\n".join(lines), "command": STATUS}


@reply_to(triaging.wait)
def wait(woken: triaging.Woken) -> Draft:
    if woken.root_id:
        return {"message": f"{woken.root_id} needs you.", "command": FIRST_COMMANDS[woken.role]}
    return {"message": "There is news for you.", "command": suggest("check")}


@reply_to(triaging.triage)
def triage(found: triaging.Triage) -> Draft:
    items, lines = [item_words(item, found.flags) for item in found.items], []
    for kind in dict.fromkeys(item["kind"] for item in items):
        alike = [item for item in items if item["kind"] == kind]
        lines += [f"{kind}: {item['id']} {item['detail']} → {item['command']}" for item in alike[:_SHOWN]]
        if len(alike) > _SHOWN:
            lines.append(f"{kind}: {len(alike) - _SHOWN} more; see --json")
    return {
        "items": items,
        "message": "\n".join(lines) or "Nothing needs a decision.",
        "command": WAIT if found.is_agent else STATUS,
    }


def item_words(item: Item, flags: Sequence[str] = ()) -> dict[str, str]:
    """Return an item's kind, ID and detail, and the command with which this caller can settle it."""
    subject, facts, when = item.subject, ", ".join(item.facts), ago(item.moment)
    release, assign = f"unclaim {subject}", f"assign {subject} {item.suggested or 'HANDLE'}"
    first, blocker = f"rank {item.suggested} --top", f"({'; '.join(item.facts)})"
    give_work = f"assign {item.suggested} {subject}" if item.suggested else 'add "TITLE" --run "COMMAND"'
    kind, detail, *commands = {
        Trouble.BRANCH_GONE: ("branch gone", f"is claimed on {facts}, which is not here", release),
        Trouble.LEASE_LAPSED: ("stale claim", f"was last renewed by {facts} {when}", release),
        Trouble.REVIEW_LAPSED: ("stale claim", f"was last renewed by {facts} {when}", "next --review"),
        Trouble.NO_COMMITS: ("stale claim", f"had its last commit {when}", release),
        Trouble.AWAITS_REVIEW: ("review queue", f"was handed over by {facts}", "next --review"),
        Trouble.ESCALATED: ("parked", f"was rejected {facts} times", assign),
        Trouble.AWAITS_NEEDS: ("parked", f"waits for {facts}", first),
        Trouble.CAN_GO_ON: ("parked", f"can go on, and waits for {facts}", assign),
        Trouble.AWAITS_MERGE: ("drained", "waits to land", f"merge {subject}"),
        Trouble.AWAITS_PULL_REQUEST: ("drained", "waits to land", f"refresh {subject}"),
        Trouble.BLOCKED: ("blocked", blocker, f"ready {subject}"),
        Trouble.NO_COMMAND: ("blocked", blocker, f'edit {subject} --run "COMMAND"', f"ready {subject}"),
        Trouble.AWAITS_SIGN_OFF: ("manual", f"waits for {facts}", f'done {subject} --signed-off "WHAT"'),
        Trouble.OVERDUE: ("overdue", f"was due {facts}", first),
        Trouble.UNASSIGNED: ("unassigned", facts, assign),
        Trouble.IDLE: ("idle", f"holds nothing, and was seen {when}", give_work),
    }[item.trouble]
    command = " && ".join(" ".join(["todo-flow", words, *flags]) for words in commands)
    return {"kind": kind, "id": subject, "detail": detail, "command": command}


def ago(moment: float) -> str:
    minutes = max(int(time.time() - moment) // 60, 0)
    if minutes < 120:
        return f"{minutes} min ago" if minutes else "just now"
    return f"{minutes // 60} h ago" if minutes < 2880 else f"{minutes // 1440} days ago"


def _attachments(stored: talk.Attachments) -> Draft:
    return {
        "paths": stored.paths,
        "message": "\n".join(stored.paths) or f"{stored.task_id} has no attachment.",
        "command": suggest("show", stored.task_id),
    }
