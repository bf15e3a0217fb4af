"""Text that cannot verify anything: code, prose, and commands that cannot fail."""

from __future__ import annotations

from todo_lint.formats.command.calls import listed
from todo_lint.formats.command.runners import runs_tests
from todo_lint.formats.command.segments import Segment, flatten

_PLACEHOLDERS = listed("manual,manually,n/a,na,none,tbd,todo,skip,pass,ok,done,...,…,-,?")
_ALWAYS_TRUE = listed("true,:,echo,printf,pwd,sleep,date,whoami,export,unset,set,env")
_CODE_OPERATORS = listed("=,==,===,!=,!==,=>,->,+=,:=,is")
_CODE_STARTS = listed(
    "assert,import,from,def,class,const,var,return,await,new,function,SELECT,INSERT,UPDATE,DELETE,CREATE,"
    "GET,POST,PUT,PATCH"
)
_PROSE_WORDS = listed(
    "the,it,is,are,be,that,should,must,sure,manual,manually,visually,by,works,pass,passes,looks,exists,"
    "returns,succeeds"
)


def is_vacuous(command: str, chain: list[Segment]) -> bool:
    """Whether the command does nothing that could show a task to be unfinished."""
    return command.strip().lower() in _PLACEHOLDERS or all(
        segment.call.program in ("", "ls", "cd") or _cannot_fail(segment) for segment in flatten(chain)
    )


def is_code_or_prose(first: Segment) -> bool:
    """Whether a command that starts with this segment is really a line of a program, or a sentence."""
    if not first.calls:
        return False
    name, words = first.calls[0].typed, first.step.words
    plain = [word.rstrip(".,") for word in words]
    is_sentence = len(words) > 1 and all(word.isalpha() for word in plain)
    if first.runner is not None or len(first.calls) > 1:
        return is_sentence and name in ("make", "test") and not {"the", "that", "sure"}.isdisjoint(plain)
    if "/" in name or "\\" in name or name.startswith(("$", "%")):
        return False
    return (
        not (name.isascii() and name.translate(str.maketrans("_.+-", "xxxx")).isalnum())
        or name.startswith("-")
        or (len(words) > 1 and (name in _CODE_STARTS or words[1] in _CODE_OPERATORS))
        or any(target.startswith("=") for _, target in first.step.redirects)
        or (is_sentence and (name.istitle() or not _PROSE_WORDS.isdisjoint(plain)))
    )


def mask(chain: list[Segment]) -> str:
    """The words that keep a failure from reaching the exit status, if there are any."""
    segments = flatten(chain)
    for segment in segments:
        if _sets(segment, "+", "e", "errexit"):
            return "set +e"
        if segment.call.program == "trap" and segment.call.args[:1] == ["exit 0"]:
            return "trap 'exit 0'"
        if segment.joined_by == "||" and _swallows(segment):
            return _shown(segment)
    for segment in chain[:-1]:  # these skip whatever follows them
        is_skip = segment.step.then == "||" or segment.call.program == "exit"
        if is_skip and segment.joined_by in ("", ";") and _cannot_fail(segment):
            return " ".join([*segment.step.words[:2], segment.step.then])
    return _masking_end(chain, any(_sets(segment, "-", "e", "errexit") for segment in segments))


def _sets(segment: Segment, sign: str, letter: str, name: str) -> bool:
    args = segment.call.args if segment.call.program == "set" else []
    return any(arg[:1] == sign and (letter in arg or (arg.endswith("o") and name in args)) for arg in args)


def _swallows(fallback: Segment) -> bool:
    """Whether the right side of a `||` turns a failure into a success."""
    failed = fallback.previous
    shows_a_log = fallback.call.program in ("cat", "tail", "head", "ls")
    return _cannot_fail(fallback) or (shows_a_log and bool(failed and runs_tests(failed.call, failed.runner)))


def _masking_end(chain: list[Segment], stops_on_error: bool) -> str:
    """A chain's status is that of its end, so an end that cannot fail hides all before it."""
    last = chain[-1]
    if last.step.then == "&":
        return "&"
    if last.call.program in ("true", ":") and last.joined_by == "&&":
        return _shown(last)
    if last.step.opener in ("(", "{") and not _cannot_fail(last):
        return _masking_end(last.body, stops_on_error)
    while last.previous and last.joined_by == "&&" and _cannot_fail(last):
        last = last.previous
    if not _cannot_fail(last) or (stops_on_error and last.joined_by in ("", ";")):
        return ""
    # An earlier `|| exit 1` can still end the command in failure.
    earlier = flatten(chain[: chain.index(last)])
    exits = any(segment.call.program == "exit" and not _cannot_fail(segment) for segment in earlier)
    return "" if exits and last.call.program not in ("true", ":", "exit") else _shown(last)


def _cannot_fail(segment: Segment) -> bool:
    step, program, args = segment.step, segment.call.program, segment.call.args
    if step.negated:
        return program == "false"
    if step.opener:
        return all(inner.step.is_condition or _cannot_fail(inner) for inner in segment.body)
    if program == "exit":
        return args == ["0"] or (not args and segment.previous is None)
    if program in ("wait", "ls"):
        return not segment.call.operands()
    if not program:  # an assignment has the status of the command substituted in it
        return not step.substituted
    return program in _ALWAYS_TRUE


def _shown(segment: Segment) -> str:
    if segment.step.opener:
        return f"{segment.joined_by} {segment.step.opener} …".strip()
    return " ".join([segment.joined_by, *segment.step.words]).strip()
