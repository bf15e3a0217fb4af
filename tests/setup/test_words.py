"""Whatever `init` and `doctor` can return has its own words."""

from todo_lint.cli.flow_setup import note_text, step_text, trouble_line
from todo_lint.setup.doctor import Fault, Trouble
from todo_lint.setup.draft import Action, Note, Step, Topic


def test_each_step_note_and_trouble_reads_differently():
    assert len({step_text(Step(action, "a")) for action in Action}) == len(Action)
    assert len({note_text(Note(topic, "a")) for topic in Topic}) == len(Topic)
    assert len({trouble_line(Trouble(fault, "a", "b", "c", "d")) for fault in Fault}) == len(Fault)
