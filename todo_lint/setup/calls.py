"""Whether a hook's script or a job's command runs todo-lint's check. It is read, and never run."""

import re
from itertools import takewhile

_NAME = re.compile(r"(?<![\w.-])(?:todo-lint|\.todo-lint\.sh)(?![\w./-])")
_MENTION = re.compile(
    r"""#|\b(?:echo|printf|which|type|hash|test|install|command -[vV])\s[^;&|]*$|\[ [^]]*$"""
)
_ARGUMENT = re.compile(r"""["',\s]*((?:[a-z]|--version|--help)[\w-]*)?""")
_SUBCOMMANDS = {"commit-msg": ("message",), "pre-push": ("push",)}
_FILE_CHECKS = (None, "tree", "changelog", "phases")
_LEAVES = re.compile(r"exit\b|exec +[^\d<>\s]")
_EXCUSED = re.compile(r"\|\|\s*(?:true|:|exit 0|echo [^;&]*)\s*$|[^&>]&\s*$")
_OTHER_LANGUAGE = re.compile(r"#!(?!.*sh\b)")
_STOPS_ON_ERROR = re.compile(r"(?m)^(?:#!\S.*|\s*set) +-[a-z]*e|errexit")
_GOES_ON = re.compile(r"set +\+[a-z]*e")
_CONTINUED = re.compile(r"\\\n|(?<=&&|\|\|)[ \t]*\n")
_PIPED = re.compile(r"[^;&|]*(?:2>&1 *)?\|(?!\|)")
_KEEPS_STATUS = re.compile(r"\s|(?:fi|else|elif|done|esac)\b|exit$|$")


def runs_check(script: str, stage: str, *, stops_on_error: bool = False) -> bool:
    """Say whether the script reaches the stage's check, and fails if that does."""
    lines = [line.rstrip() for line in _CONTINUED.sub(" ", script).split("\n")]
    lines = [line for line in lines if line and not line.lstrip().startswith("#")]
    reads_status = bool(_OTHER_LANGUAGE.match(script)) or "$?" in script
    stops_on_error |= bool(_STOPS_ON_ERROR.search(script))
    for number, line in enumerate(lines, 1):
        if line.startswith("set "):
            stops_on_error = not _GOES_ON.match(line) and (
                stops_on_error or bool(_STOPS_ON_ERROR.match(line))
            )
        for name in _NAME.finditer(line):
            before, after = line[: name.start()], line[name.end() :].partition(" #")[0]
            argument = _ARGUMENT.match(after)
            is_check = argument and argument[1] in _SUBCOMMANDS.get(stage, _FILE_CHECKS)
            is_piped = _PIPED.match(after) and "pipefail" not in script and "PIPESTATUS" not in script
            is_forgotten = not (stops_on_error or reads_status) and _is_followed(
                before, after, lines[number:]
            )
            if is_check and not (
                _MENTION.search(before) or _EXCUSED.search(after) or is_piped or is_forgotten
            ):
                return True
        if _LEAVES.match(line):
            break
    return False


def _is_followed(before: str, after: str, later: list[str]) -> bool:
    """Say whether the call is a plain command that another follows, so that a shell forgets its status."""
    if re.match(r"\s*(?:el)?if (?!.*\bthen\b)|.*\bexec ", before) or "||" in after:
        return False
    # What follows the end of a function does not follow its call.
    commands = takewhile("}".__ne__, [*map(str.strip, after.split(";")[1:]), *later])
    return not all(map(_KEEPS_STATUS.match, commands))
