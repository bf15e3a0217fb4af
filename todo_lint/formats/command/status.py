"""Whether a command can fail (rule I3), worked out as the shell would work out its exit status.

Any program may fail, but for the few that only print or set something. Whether a check does fail without the
work is not guessed here: proof runs it and sees.
"""

from __future__ import annotations

from todo_lint.formats.command.calls import Segment, flatten, listed

SUCCESS, FAILURE = 0, 1

_ALWAYS_SUCCEED = listed("true,:,echo,printf,pwd,sleep,date,whoami,export,unset,set,env,cd")


def can_fail(chain: list[Segment]) -> bool:
    """Whether any run of the command ends in failure."""
    shell = _Shell([arg for step in flatten(chain) if step.call.program == "set" for arg in step.call.args])
    return FAILURE in shell.run(chain, {SUCCESS}) | shell.exits


class _Shell:
    """Follows every way through a command at once, as the set of statuses that are possible at each step."""

    def __init__(self, options: list[str]) -> None:
        self.options = options  # the arguments of `set`
        self.stops_on_error = "errexit" in options or any(arg[:1] == "-" and "e" in arg for arg in options)
        self.exits: set[int] = set()  # the statuses with which it may have ended early

    def run(self, chain: list[Segment], statuses: set[int]) -> set[int]:
        """The statuses that are possible after a chain, given those before it."""
        for pipeline in _pipelines(chain):
            skipping = {"&&": {FAILURE}, "||": {SUCCESS}}.get(pipeline[0].joined_by, set())
            if statuses - skipping:
                results = self._pipeline(pipeline, statuses - skipping)
                if self.stops_on_error and pipeline[-1].step.then == ";":
                    self.exits |= results & {FAILURE}
                statuses = (statuses & skipping) | results
        return statuses

    def _pipeline(self, pipeline: list[Segment], before: set[int]) -> set[int]:
        if pipeline[-1].step.then == "&":
            return {SUCCESS}
        deciding = pipeline if "pipefail" in self.options else pipeline[-1:]
        statuses = {status for segment in deciding for status in self._segment(segment, before)}
        if pipeline[0].step.negated:
            return {FAILURE if status == SUCCESS else SUCCESS for status in statuses}
        return statuses

    def _segment(self, segment: Segment, before: set[int]) -> set[int]:
        call = segment.call
        if segment.step.opener:
            return self._group(segment, before)
        if call.program == "exit":
            self.exits |= {SUCCESS if call.args == ["0"] else FAILURE} if call.args else before
            return set()
        if call.program == "false":
            return {FAILURE}
        return {SUCCESS} if _always_succeeds(segment) else {SUCCESS, FAILURE}

    def _group(self, group: Segment, before: set[int]) -> set[int]:
        if group.step.opener == "{":
            return self.run(group.body, before)
        if group.step.opener == "(":  # an `exit` ends only the subshell
            subshell = _Shell(self.options)
            return subshell.run(group.body, before) | subshell.exits
        # In an `if`, a `case` or a loop, any step but a condition may be the last to run, or none.
        statuses = {SUCCESS}
        for segment in group.body:
            results = self._segment(segment, {SUCCESS, FAILURE})
            if not segment.step.is_condition and segment.step.then != "||":
                statuses |= results
        return statuses


def _pipelines(chain: list[Segment]) -> list[list[Segment]]:
    pipelines: list[list[Segment]] = []
    for segment in chain:
        if segment.joined_by == "|":
            pipelines[-1].append(segment)
        else:
            pipelines.append([segment])
    return pipelines


def _always_succeeds(segment: Segment) -> bool:
    program = segment.call.program
    if not program:  # an assignment has the status of the command that is substituted in it
        return not segment.substituted
    if program in ("wait", "ls"):
        return not segment.call.operands()
    if program in ("cat", "head", "tail"):  # as in `pytest || cat test.log`
        return segment.joined_by == "||"
    return program in _ALWAYS_SUCCEED
