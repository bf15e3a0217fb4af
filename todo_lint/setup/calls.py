"""Whether a hook's script or a job's command runs todo-lint's check. It is read, and never run."""

import re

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
_STOPS_ON_ERROR = re.compile(r"(?m)^(?:#!\S.*|\s*set) +-[a-z]*e|errexit|\$\?")


def runs_check(script: str, stage: str, *, stops_on_error: bool = False) -> bool:
    """Say whether the script reaches the stage's check, and fails if that does."""
    lines = [line.rstrip() for line in script.replace("\\\n", " ").split("\n")]
    lines = [line for line in lines if line and not line.lstrip().startswith("#")]
    stops_on_error |= bool(_OTHER_LANGUAGE.match(script) or _STOPS_ON_ERROR.search(script))
    for number, line in enumerate(lines, 1):
        for name in _NAME.finditer(line):
            before, after = line[: name.start()], line[name.end() :].partition(" #")[0]
            argument = _ARGUMENT.match(after)
            is_check = argument and argument[1] in _SUBCOMMANDS.get(stage, _FILE_CHECKS)
            # A shell forgets the status of a plain command that another follows.
            is_plain = not re.match(r"\s|if |.*\bexec ", before) and "||" not in after
            is_forgotten = is_plain and number < len(lines) and not stops_on_error
            if is_check and not (_MENTION.search(before) or _EXCUSED.search(after) or is_forgotten):
                return True
        if _LEAVES.match(line):
            break
    return False
