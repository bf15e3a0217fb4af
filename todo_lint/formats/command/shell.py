"""The grammar of a POSIX shell line: steps, words, redirects, groups and substitutions."""

from __future__ import annotations

MAX_DEPTH = 24
SUBSTITUTION = "$(…)"  # stands in a word for the output of a command
STREAM = "<(…)"  # and for the file through which a command is read or written

_SYNTAX = frozenset("|&;()<>\n'\"\\`#!{}")
_WORD_ENDS = frozenset("|&;()<> \t\r\n")
_JOINS = ("&&", "||", "|&", ";;", "|", ";", "&", "\n")
_REDIRECTS = ("&>>", "<<<", "&>", ">>", ">&", ">|", "<<", "<&", "<>", ">", "<")
_CLOSERS = {"(": ")", "{": "}", "if": "fi", "case": "esac", "for": "done", "while": "done", "until": "done"}
_DIVIDERS = ("then", "do", "else", "elif")


class ShellError(ValueError):
    """The text is not something a shell can run."""


class Step:
    """One simple command, or one group of steps, with the operator that follows it."""

    __slots__ = ("body", "is_condition", "negated", "opener", "redirects", "substituted", "then", "words")

    def __init__(self, words: list[str]) -> None:
        self.words = words  # without their quotes
        self.redirects: list[tuple[str, str]] = []  # operator and target
        self.then = ";"  # or "&&", "||", "|", "&"
        self.negated = False
        self.is_condition = False  # steers an `if` or a loop, so its status is not the group's
        self.opener = ""  # of a group: "(", "{", "if", "for"…
        self.body: list[Step] = []
        self.substituted: list[list[Step]] = []  # each $(…), `…` and <(…) in the words


def parse(text: str) -> list[Step]:
    """The top-level steps of a command line."""
    if _SYNTAX.isdisjoint(text):
        words = text.split()
        if words and text.isprintable() and words[0] not in _CLOSERS:
            return [Step(words)]
    return _Reader(text).steps("")


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.depth = 0
        self.in_backticks = False

    def steps(self, closer: str) -> list[Step]:
        """Read up to and past `closer`; the empty closer is the end of the text."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ShellError("it is nested too deeply")
        steps: list[Step] = []
        clause = 0
        while not self._closes(closer):
            if closer in ("fi", "done") and (divider := self._keyword(*_DIVIDERS)):
                for step in steps[clause:]:
                    step.is_condition = divider in ("then", "do")
                clause = len(steps)
                continue
            steps.append(self._step())
            join = self._take(*_JOINS)
            steps[-1].then = {"|&": "|", ";;": ";", "\n": ";", "": ";"}.get(join, join)
            if join == ";;":
                self._skip_pattern(closer)
        if steps and steps[-1].then in ("&&", "||", "|"):
            raise ShellError(f"nothing follows {steps[-1].then}")
        self.depth -= 1
        return steps

    def _closes(self, closer: str) -> bool:
        self._skip_blanks("\n")
        if self.at < len(self.text):
            return bool(self._take(closer) if closer in ("", ")", "`") else self._keyword(closer))
        if closer:
            raise ShellError(f"a closing {closer} is missing")
        return True

    def _step(self) -> Step:
        step = Step([])
        while self._keyword("!"):
            step.negated = not step.negated
        step.opener = self._take("(") or self._keyword(*_CLOSERS)
        if step.opener in ("for", "case"):
            self._skip_header(step)
        if step.opener:
            step.body = self.steps(_CLOSERS[step.opener])
        elif self._keyword("[["):
            self._conditional(step)
        self._words(step)
        unread = self.text[self.at : self.at + 1].strip()
        if unread == "(" or not (step.words or step.redirects or step.body):
            raise ShellError(f"{unread or 'its end'} is out of place")
        if step.body and step.words:
            raise ShellError(f"{step.words[0]} is out of place")
        return step

    def _skip_header(self, step: Step) -> None:
        """Pass `for x in a b;` or `case x in a)`, keeping only the commands substituted there."""
        header = Step([])
        self._words(header)
        self._take(";", "\n", ")")
        step.substituted = header.substituted

    def _skip_pattern(self, closer: str) -> None:
        if closer != "esac":
            raise ShellError(";; is out of place")
        self._skip_blanks("\n")
        if not self.text.startswith("esac", self.at):
            self.at = self.text.find(")", self.at) + 1 or len(self.text)

    def _conditional(self, step: Step) -> None:
        """Inside [[ ]], operators are ordinary words."""
        step.words.append("[[")
        while not self._closes("]]"):
            start = self.at
            step.words.append(self._word(step))
            self.at = max(self.at, start + 1)

    def _words(self, step: Step) -> None:
        while True:
            self._skip_blanks()
            start = self.at
            if not self.text.startswith(("<(", ">("), start) and (operator := self._take(*_REDIRECTS)):
                self._skip_blanks()
                if not (target := self._word(step)):
                    raise ShellError(f"no file follows {operator}")
                step.redirects.append((operator, target))
                continue
            word = self._word(step)
            if self.at == start:
                return
            if not (word.isdigit() and self.text.startswith(("<", ">"), self.at)):  # the 2 of 2>&1
                step.words.append(word)

    def _word(self, step: Step) -> str:
        text, parts, quoted = self.text, [], False
        while self.at < len(text):
            char = text[self.at]
            if char == "`" and self.in_backticks:
                break
            if self._take("$(("):
                parts.append(self._arithmetic(step))
            elif opener := self._take("$(", "`") or (not quoted and self._take("<(", ">(")):
                parts.append(self._substitution(step, opener))
            elif self._take('"'):
                quoted = not quoted
            elif not quoted and self._take("'", "$'"):
                parts.append(self._until("'"))
            elif not quoted and char in _WORD_ENDS:
                break
            elif char == "\\":
                # Before a letter it is kept, as it may be the separator of a Windows path.
                escaped = text[self.at + 1 : self.at + 2]
                parts.append(char + escaped if escaped.isalnum() or escaped == "." else escaped.strip("\n"))
                self.at += 2
            else:
                parts.append(char)
                self.at += 1
        if quoted:
            raise ShellError('a closing " is missing')
        return "".join(parts)

    def _substitution(self, step: Step, opener: str) -> str:
        outer, self.in_backticks = self.in_backticks, opener == "`"
        step.substituted.append(self.steps("`" if self.in_backticks else ")"))
        self.in_backticks = outer
        return STREAM if opener in ("<(", ">(") else SUBSTITUTION

    def _arithmetic(self, step: Step) -> str:
        """Pass the rest of a $((…)), keeping only the commands substituted in it."""
        unclosed = 2
        while unclosed:
            if self.at >= len(self.text):
                raise ShellError("a closing )) is missing")
            if not self.text.startswith("$((", self.at) and (opener := self._take("$(", "`")):
                self._substitution(step, opener)
            else:
                unclosed += {"(": 1, ")": -1}.get(self.text[self.at], 0)
                self.at += 1
        return "$((…))"

    def _until(self, closer: str) -> str:
        start, end = self.at, self.text.find(closer, self.at)
        if end < 0:
            raise ShellError(f"a closing {closer} is missing")
        self.at = end + len(closer)
        return self.text[start:end]

    def _take(self, *choices: str) -> str:
        if not self.text.startswith(choices, self.at):
            return ""
        choice = next(choice for choice in choices if self.text.startswith(choice, self.at))
        self.at += len(choice)
        return choice

    def _keyword(self, *choices: str) -> str:
        """Take one of the choices if it stands as a word of its own."""
        self._skip_blanks()
        start = self.at
        word = self._take(*choices)
        if self.at < len(self.text) and self.text[self.at] not in _WORD_ENDS:
            self.at = start
            return ""
        return word

    def _skip_blanks(self, more: str = "") -> None:
        while self._take(" ", "\t", "\r", "\\\n", *more) or self._skip_comment():
            pass

    def _skip_comment(self) -> bool:
        if not self._take("#"):
            return False
        end = self.text.find("\n", self.at)
        self.at = len(self.text) if end < 0 else end
        return True
