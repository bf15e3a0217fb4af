"""Who is at work, and on which tree. Without a team there is no journal, and none of this costs anything."""

from __future__ import annotations

import os
import time

from todo_lint.formats.text import nearest
from todo_lint.store.errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.store.records import Agent, Hold
    from todo_lint.store.view import View

LEASED = ("working", "reviewing")
_EXPIRING = (*LEASED, "rejected")  # a rejected tree must not wait for ever for a worker that has died
_SEEN_EVERY = 120  # seconds
_CLOCK_SKEW = 600  # seconds by which two machines' clocks may differ


def require_agent(view: View, handle: str) -> Agent:
    agents = view.journal.agents
    if handle not in agents:
        near = "".join(f"did you mean {one}? Otherwise " for one in nearest(handle, agents))
        raise Refusal(
            f"nobody here has the handle {handle}", f"{near}see `todo-flow team`, or run `todo-flow join`"
        )
    return agents[handle]


def holds(view: View) -> dict[str, Hold]:
    """Every held tree. A hold dies with its claim, as when a pull request lands."""
    found = {root_id: record["hold"] for root_id, record in view.journal.trees.items() if "hold" in record}
    tasks = view.files(view.base).tree.by_id if found else {}
    return {
        root_id: hold
        for root_id, hold in found.items()
        if view.is_other_base(hold["base"]) or (root_id in tasks and tasks[root_id].branch)
    }


def actor(hold: Hold) -> str:
    """The handle that may write to the tree now."""
    return hold["reviewer"] if hold["status"] == "reviewing" else hold["handle"]


def worked_by(view: View, handle: str) -> str | None:
    """The one tree that the agent has a lease on."""
    return next((root for root, hold in holds(view).items() if _is_leased_to(hold, handle)), None)


def needs_review(view: View, root_id: str) -> bool:
    """A root that was rejected does, even where the team does not require reviews."""
    hold = view.journal.hold(root_id)
    is_approved, was_reviewed = (hold.get("approved"), "handoff" in hold) if hold else (False, False)
    return not is_approved and (was_reviewed or view.requires_review)


def take(view: View, root_id: str, handle: str) -> Hold:
    """Give the agent the tree to work on. What is known of its reviews stays."""
    record = view.journal.record(root_id)
    fresh: Hold = {"handle": handle, "status": "working", "base": view.base, "renewed": 0, "clock": ""}
    hold = record.setdefault("hold", fresh)
    if hold["handle"] != handle:
        view.journal.tell(root_id, f"taken over by {handle}", handle)
        dispossess(view, root_id)
    view.journal.agents[handle].pop("lost", None)
    hold["handle"], hold["status"] = handle, "working"
    stamp(view, hold)
    return hold


def dispossess(view: View, root_id: str) -> None:
    """Leave word for the tree's holder, whose next write to it is refused."""
    hold = view.journal.hold(root_id)
    if hold and hold["status"] in LEASED and actor(hold) in view.journal.agents:
        view.journal.agents[actor(hold)]["lost"] = root_id


def stamp(view: View, hold: Hold) -> None:
    hold["renewed"], hold["clock"] = time.time(), _clock(view)


def is_due(view: View, handle: str) -> bool:
    """Every write to the journal can cost another clone its race, so one is made only now and then."""
    now = time.time()
    slack = min(60, view.settings.lease_minutes * 3)
    is_aging = any(abs(now - hold["renewed"]) > slack for hold in _expiring(view, handle))
    return is_aging or abs(now - view.journal.agents[handle]["seen"]) > _SEEN_EVERY


def renew(view: View, handle: str) -> None:
    if is_due(view, handle):
        view.journal.agents[handle]["seen"] = time.time()
        for hold in _expiring(view, handle):
            stamp(view, hold)


def has_lapsed(view: View, root_id: str, hold: Hold) -> bool:
    """Whether the lease ran out. Another machine's time stamp is trusted only with a wide margin,
    or once this clone has watched it stand still for a whole lease."""
    if hold["status"] not in _EXPIRING:
        return False
    if actor(hold) not in view.journal.agents:
        return True
    now, lease = time.time(), view.settings.lease_minutes * 60
    if hold["clock"] == _clock(view):
        return now - hold["renewed"] >= lease
    renewed, _, first_seen = (view.clone.recall("leases", root_id) or "").partition(" ")
    if renewed != repr(hold["renewed"]):
        first_seen = repr(now)
        view.clone.remember(f"{hold['renewed']!r} {first_seen}", "leases", root_id)
    return now - hold["renewed"] >= lease + _CLOCK_SKEW or now - float(first_seen) >= lease


def _expiring(view: View, handle: str) -> list[Hold]:
    found = (record["hold"] for record in view.journal.trees.values() if "hold" in record)
    return [hold for hold in found if hold["status"] in _EXPIRING and actor(hold) == handle]


def _is_leased_to(hold: Hold, handle: str) -> bool:
    return hold["status"] in LEASED and actor(hold) == handle


def _clock(view: View) -> str:
    """A name for this clone's clock."""
    name = view.clone.recall("clock")
    if not name:
        name = os.urandom(4).hex()
        view.clone.remember(name, "clock")
    return name
