"""The stages of a hold, as a table."""

import pytest

from todo_lint.store.errors import Conflict
from todo_lint.team.holds import Event, Hold, Stage

TABLE = """
              working  parked   review    reviewing rejected escalated drained
TAKE          working  working  working   -         working  -         working
PARK          parked   parked   -         -         parked   parked    parked
HAND_OVER     review   -        -         -         -        -         -
BEGIN_REVIEW  -        -        reviewing reviewing -        -         -
LEAVE_REVIEW  -        -        -         review    -        -         -
SEND_BACK     -        -        -         rejected  -        -         -
ESCALATE      -        -        -         escalated -        -         -
REASSIGN      rejected parked   -         -         rejected rejected  -
DRAIN         drained  drained  -         drained   drained  -         drained
UNDRAIN       rejected rejected -         -         rejected -         rejected
"""
STAGES, *ROWS = (row.split() for row in TABLE.strip().splitlines())


def test_the_table_has_every_stage_and_every_event():
    assert list(Stage) == STAGES and [Event[row[0]] for row in ROWS] == list(Event)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_an_event_leads_where_the_table_says_or_is_refused(row):
    event = Event[row[0]]
    for before, after in zip(STAGES, row[1:], strict=True):
        stored = {"status": before, "handle": "worker-1", "reviewer": "reviewer-2"}
        hold = Hold(None, "FEAT-001", stored)
        if after == "-":
            actor = "reviewer-2" if before == "reviewing" else "worker-1"
            with pytest.raises(Conflict, match=rf"held by {actor} \({before}\), and cannot be {event.value}"):
                hold.move(event)
        else:
            hold.move(event)
        assert stored["status"] == (before if after == "-" else after)
