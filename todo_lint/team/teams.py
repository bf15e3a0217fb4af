"""The team as one caller meets it: nobody at all, agents that the caller is not one of, or its own team."""

import time
from collections.abc import Iterable
from functools import cached_property

from todo_lint.formats.ids import root_of
from todo_lint.formats.text import nearest
from todo_lint.repo.settings import load_settings
from todo_lint.store.errors import Conflict, Refusal
from todo_lint.store.journal import Agent
from todo_lint.store.suggestions import NEXT, Hint, suggest
from todo_lint.store.transaction import Transaction
from todo_lint.team.holds import DRAINED, ESCALATED, EXPIRING, LEASED, WORKING, Event, Hold

PM, REVIEWER, WORKER = "pm", "reviewer", "worker"
_SEEN_EVERY = 120  # seconds


class Team:
    """The interface, and its empty version: for someone working alone, nothing is held and nobody is told."""

    # An agent works in worktrees and commits its edits at once, so that it can call from any folder.
    is_agent = False

    def __init__(self, txn: Transaction) -> None:
        self.txn, self.handle, self.agents = txn, txn.handle, txn.journal.agents

    # Holds

    @cached_property
    def holds(self) -> dict[str, Hold]:
        """Every held tree, by its root."""
        return {}

    def hold(self, task_id: str) -> Hold | None:
        """Return the hold of the task's tree, even if its claim has ended."""
        return None

    def trees_in_hand(self) -> list[str]:
        """Return the roots that the caller is working on."""
        return self.txn.trees_here()

    @property
    def current_root(self) -> str | None:
        return next(iter(self.trees_in_hand()), None)

    def take(self, root_id: str) -> None:
        """Give the caller the tree to work on."""

    def end_hold(self, root_id: str) -> None:
        """Forget who had a tree, whose claim ends or begins anew."""

    def dispossess(self, root_id: str) -> None:
        """Leave word for the tree's holder, whose next write to it is refused."""

    def require_holder(self, root_id: str, *, to_land: bool = False) -> None:
        """Refuse if another holds the tree. Anyone may land a drained one."""

    def require_may_change(self, root_id: str) -> None:
        """Refuse an agent's edit of a tree that another holds. A pm may settle one that stands still."""

    def needs_review(self, root_id: str) -> bool:
        """Say whether the root must be approved to land. Its own work cannot turn that setting off."""
        txn = self.txn
        return (
            txn.settings.require_review or load_settings(txn.backlog.committed(txn.base).read).require_review
        )

    # Leases

    @property
    def me(self) -> Agent | None:
        return None

    def is_renewal_due(self) -> bool:
        return False

    def renew(self) -> None:
        """Renew the caller's leases, if that is due."""

    # News

    def tell(self, task_id: str, news: str, also: Iterable[str] = ()) -> None:
        """Put one line in the feed of everyone with a stake in the task's tree, the caller aside."""

    def with_role(self, role: str) -> list[str]:
        return [handle for handle, agent in self.agents.items() if agent["role"] == role]

    def agent(self, handle: str) -> Agent:
        if handle not in self.agents:
            near = "".join(f"did you mean {name}? Otherwise " for name in nearest(handle, self.agents))
            raise Refusal(
                f"nobody here has the handle {handle}",
                (suggest("team").within(f"{near}see {{}}"), suggest("join").within(", or run {}")),
            )
        return self.agents[handle]


class Others(Team):
    """A team of agents, met by a caller with no handle."""

    @cached_property
    def holds(self) -> dict[str, Hold]:
        """Every held tree, by its root. A hold dies with its claim, as when a pull request lands."""
        found = self._all_holds()
        tasks = self.txn.files.tree.by_id if found else {}
        return {
            hold.root_id: hold
            for hold in found
            if self.txn.branches.is_other_base(hold.stored["base"])
            or (hold.root_id in tasks and tasks[hold.root_id].branch)
        }

    def hold(self, task_id: str) -> Hold | None:
        root_id = root_of(task_id)
        stored = self.txn.journal.trees.get(root_id, {}).get("hold")
        return Hold(self.txn, root_id, stored) if stored else None

    def end_hold(self, root_id: str) -> None:
        self.txn.journal.trees.get(root_id, {}).pop("hold", None)

    def dispossess(self, root_id: str) -> None:
        hold = self.hold(root_id)
        if hold and hold.stage in LEASED and hold.actor in self.agents:
            self.agents[hold.actor]["lost"] = root_id

    def require_holder(self, root_id: str, *, to_land: bool = False) -> None:
        hold = self.holds.get(root_id)
        if hold and hold.actor != self.handle and not (to_land and hold.stage is DRAINED):
            hint: Hint = NEXT if self.is_agent else f"if that is you, add `--as {hold.actor}`"
            if not self.is_agent and hold.actor not in self.agents:
                hint = (
                    suggest("unclaim", root_id).within(f"{hold.actor} has left: run {{}}"),
                    ", and then claim it",
                )
            raise Conflict(f"{root_id} is {hold}", hint)

    def needs_review(self, root_id: str) -> bool:
        """Say whether the root must be approved. One that was rejected or an agent signed off must."""
        hold = self.hold(root_id)
        if hold and hold.stored.get("approved"):
            return False
        return bool(hold and hold.stored.keys() & {"handoff", "signed_off"}) or super().needs_review(root_id)

    def tell(self, task_id: str, news: str, also: Iterable[str] = ()) -> None:
        record = self.txn.journal.trees.get(root_of(task_id), {})
        staked = {*record.get("watchers", ()), record.get("assignee"), *also}
        if hold := record.get("hold"):
            staked |= {hold["handle"], hold.get("reviewer")}
        for handle, agent in self.agents.items():
            if handle in staked and handle != self.handle:
                agent["news"][task_id] = news

    def _all_holds(self) -> list[Hold]:
        return list(filter(None, map(self.hold, self.txn.journal.trees)))


class OwnTeam(Others):
    """A team of agents, met by one of them."""

    is_agent = True
    handle: str

    @property
    def me(self) -> Agent:
        return self.agent(self.handle)

    def trees_in_hand(self) -> list[str]:
        """Return the tree that the agent has a lease on, wherever the call comes from."""
        holds = self.holds.values()
        return [hold.root_id for hold in holds if hold.stage in LEASED and hold.actor == self.handle]

    def take(self, root_id: str) -> None:
        """Give the agent the tree's hold. What is known of its reviews stays."""
        stored = self.txn.journal.record(root_id).setdefault(
            "hold",
            {"handle": self.handle, "status": WORKING, "base": self.txn.base, "renewed": 0, "clock": ""},
        )
        hold = Hold(self.txn, root_id, stored)
        if hold.worker != self.handle:
            self.tell(root_id, f"taken over by {self.handle}")
            self.dispossess(root_id)
        self.me.pop("lost", None)
        hold.move(Event.TAKE)
        stored["handle"] = self.handle
        hold.renew()

    def require_may_change(self, root_id: str) -> None:
        hold = self.holds.get(root_id)
        if not hold or (hold.actor == self.handle and hold.stage is not ESCALATED):
            return
        stands_still = hold.stage not in LEASED or hold.has_lapsed()
        if not stands_still or self.me["role"] != PM:
            raise Conflict(
                f"{root_id} is {hold}",
                suggest("comment", root_id, f'"@{hold.actor} ..."').within("ask with {}"),
            )

    def is_renewal_due(self) -> bool:
        """Say whether the agent's leases or its last sign of life need a new stamp.

        Every write to the journal can cost another clone its race, so one is made only now and then.
        """
        now, slack = time.time(), min(60, self.txn.settings.lease_minutes * 3)
        is_aging = any(abs(now - hold.stored["renewed"]) > slack for hold in self._expiring())
        return abs(now - self.me["seen"]) > _SEEN_EVERY or is_aging

    def renew(self) -> None:
        if self.is_renewal_due():
            self.me["seen"] = time.time()
            for hold in self._expiring():
                hold.renew()

    def _expiring(self) -> list[Hold]:
        return [hold for hold in self._all_holds() if hold.stage in EXPIRING and hold.actor == self.handle]


def team_of(txn: Transaction) -> Team:
    """Return the team as the transaction's caller meets it now."""
    if txn.handle:
        return OwnTeam(txn)
    return Others(txn) if txn.journal.state["joined"] else Team(txn)
