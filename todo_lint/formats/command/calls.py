"""The programs that a command runs, seen through their wrappers.

`take_apart` gives a `Segment` for each step of the shell's grammar, and a segment has a `Call` for each
program: `env CI=1 uv run python -m pytest` is four calls.
"""

from __future__ import annotations

from functools import lru_cache

from todo_lint.formats.command.shell import MAX_DEPTH, ShellError, Step, parse

REMEMBERED = 16_384  # commands; several rules ask about each, and a backlog repeats them


def listed(names: str) -> frozenset[str]:
    """A table's names. They are separated by commas, as many hold a subcommand."""
    return frozenset(names.split(","))


SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "source", "."})

# Interpreter: its letters that take code, its letters that take a value, its long options that take code.
_INTERPRETERS = {
    **dict.fromkeys(SHELLS, ("c", "oO", "--command")),
    "python": ("c", "WX", ""),
    "node": ("ep", "rC", "--eval --print"),
    "tsx": ("ep", "r", "--eval --print"),
    "ts-node": ("ep", "rP", "--eval --print"),
    "ruby": ("e", "IrCEW", ""),
    "perl": ("eE", "IMm", ""),
    "php": ("r", "dc", "--run"),
    "lua": ("e", "l", ""),
}

# Programs that run the command that follows them, and how many operands of their own come first.
_WRAPPERS = {
    **dict.fromkeys(
        listed(
            "env,command,builtin,time,nice,ionice,nohup,setsid,stdbuf,xargs,busybox,xvfb-run,unbuffer,"
            "valgrind,winpty,watch,cross-env,dotenv,dotenv run,env-cmd,nyc,c8,corepack,npx,pnpx,bunx,bun x,"
            "npm exec,npm x,pnpm exec,pnpm dlx,yarn exec,yarn dlx,uv run,uvx,uv tool run,pipx run,poetry run,"
            "pipenv run,pdm run,hatch run,rye run,pixi run,conda run,mamba run,micromamba run,coverage run,"
            "bundle exec,composer exec,rbenv exec,pyenv exec,asdf exec,opam exec,xcrun,fvm"
        ),
        0,
    ),
    **dict.fromkeys(
        listed(
            "timeout,taskset,flock,direnv exec,rustup run,docker run,docker exec,docker compose run,"
            "docker compose exec,docker-compose run,docker-compose exec,kubectl exec"
        ),
        1,
    ),
}
_OWN_SUBCOMMANDS = ("c8 report", "c8 check-coverage", "nyc report", "nyc check-coverage")

_COMPOSE = "-f --file -p --project-name --profile --env-file --project-directory"
_CONTAINER = "-e --env -v --volume -w --workdir -u --user --name --entrypoint --publish -l --label --index"
# The options that take the next word as their value, so that it is neither a subcommand nor a program.
_VALUED = {
    "bun": "--cwd --filter",
    "c8": "-r --reporter --lines --include --exclude",
    "cargo": "-p --package --test --bin --example --bench -F --features --manifest-path --target -Z -C "
    "--target-dir --profile -j --jobs --exclude --color --config --message-format --test-threads --skip "
    "--format",
    "conda": "-n --name -p --prefix --cwd",
    "coverage": "--source --rcfile --include --omit --data-file --context --concurrency",
    "docker": f"{_COMPOSE} {_CONTAINER} -H --context --network --platform --mount --add-host -m --memory",
    "docker-compose": f"{_COMPOSE} {_CONTAINER}",
    "dotenv": "-e -f -v",
    "env": "-u --unset -C --chdir",
    "env-cmd": "-e -f",
    "flock": "-w",
    "git": "-C -c --git-dir --work-tree --namespace",
    "go": "-C",
    "gradle": "-x --exclude-task -p --project-dir --tests",
    "ionice": "-c -n",
    "kubectl": "-n --namespace -c --container --context",
    "make": "-C --directory -f --file",
    "mvn": "-pl --projects -f --file -P -s -rf -T",
    "nice": "-n",
    "node": "--require --import --loader --experimental-loader --conditions --env-file --test-reporter",
    "npm": "--prefix -C -w --workspace -p --package --registry --loglevel",
    "npx": "-p --package -w --workspace --prefix",
    "nyc": "-r --reporter --lines --include --exclude",
    "pipx": "--spec --python",
    "pixi": "-e --environment",
    "pnpm": "-F --filter -C --dir --package",
    "poetry": "-C --directory -P --project",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "timeout": "-s --signal -k --kill-after",
    "uv": "--with --with-requirements --with-editable -p --python --project --directory --package --extra "
    "--group --only-group --no-group --env-file --from --index",
    "uvx": "--with --from -p --python",
    "watch": "-n",
    "xargs": "-I -n -P -L -d -a -s -E",
    "xcrun": "--sdk",
    "xvfb-run": "-s --server-args -n -e -f",
    "yarn": "--cwd workspace -p",
}

_ALIASES = {
    "gmake": "make",
    "gradlew": "gradle",
    "mamba": "conda",
    "micromamba": "conda",
    "mvnd": "mvn",
    "mvnw": "mvn",
    "nodejs": "node",
    "podman": "docker",
    "podman-compose": "docker-compose",
    "powershell": "pwsh",
    "py": "python",
    "py.test": "pytest",
    "pypy": "python",
}
# Behind a relative path these are the project's own scripts, and not the shell's commands.
_COMMON_NAMES = listed("test,eval,exec,env,time,watch,export,set,source,diff,find,stat,compare")


class Call:
    """One program with its arguments."""

    __slots__ = ("args", "names", "program", "typed")

    def __init__(self, typed: str, args: list[str]) -> None:
        self.typed = typed
        self.program = program_name(typed)
        self.args = args
        # What tables know it as, most exact first: "docker compose run", "docker compose", "docker".
        self.names = [self.program]
        for index in self.operand_indexes()[:2]:
            self.names.insert(0, f"{self.names[0]} {args[index]}")

    def operand_indexes(self) -> list[int]:
        """Where the arguments stand that are neither options nor the values of options."""
        valued = _VALUED.get(self.program, "").split()
        indexes, is_value = [], False
        for index, arg in enumerate(self.args):
            if not is_value and arg not in valued and not arg.startswith(("-", "+")):
                indexes.append(index)
            is_value = not is_value and arg in valued
        return indexes

    def operands(self) -> list[str]:
        return [self.args[index] for index in self.operand_indexes()]

    def option(self, options: str) -> str:
        """The first argument that is one of the space-separated options, alone or as `option=value`."""
        wanted = options.split()
        for arg in self.args:
            name, _, value = arg.partition("=")
            if name in wanted and value != "false":
                return name
        return ""

    def cluster(self, letters: str) -> str:
        """The first argument that gives one of these short options, alone or with others as in -rf."""
        clusters = (arg for arg in self.args if arg.startswith("-") and arg[1:].isalpha())
        return next((cluster for cluster in clusters if not set(letters).isdisjoint(cluster)), "")

    @property
    def is_interpreter(self) -> bool:
        return self.program in _INTERPRETERS

    def source(self) -> tuple[str, int]:
        """An interpreter's option that holds code, else "" and where its script or module stands."""
        code, valued, long_code = _INTERPRETERS[self.program]
        long_valued = _VALUED.get(self.program, "").split()
        index = 0
        while index < len(self.args) and self.args[index].startswith(("-", "+")):
            arg = self.args[index]
            if arg == "-" or (arg == "-s" and self.program in SHELLS):
                return "", len(self.args)  # the script comes on standard input
            if (
                self.program == "python"
                and not arg.startswith("--")
                and arg.lstrip("-bBdEIOqsSuv")[:1] == "m"
            ):
                return "", index + arg.endswith("m")
            if arg.partition("=")[0] in long_code.split():
                return arg.partition("=")[0], index
            letters = "" if arg.startswith("--") else arg[1:]
            letter = next((letter for letter in letters if letter in code + valued), "")
            if letter and letter in code:
                return f"-{letter}", index
            index += 2 if arg in long_valued or (letter and letters.index(letter) == len(letters) - 1) else 1
        return "", index


def program_name(word: str) -> str:
    """The name that tables know a program by: no folder, extension or version."""
    if "\\" in word:
        is_windows_path = "." in word or word.count("\\") > 1
        word = word.replace("\\", "/" if is_windows_path else "")
    folder, _, name = word.rpartition("/")
    if name in _COMMON_NAMES and folder and not word.startswith("/"):
        return "./" + word.removeprefix("./")
    name = name.removesuffix(".exe").removesuffix(".cmd").removesuffix(".bat").partition("@")[0]
    if (unversioned := name.rstrip("0123456789.")) in ("python", "pypy", "pip", "php", "ruby", "perl", "lua"):
        name = unversioned
    return _ALIASES.get(name, name)


def _is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()


def _calls_of(words: list[str]) -> list[Call]:
    """The wrappers from the outside in, each with only its own arguments, and then the program they run."""
    calls: list[Call] = []
    while len(calls) < MAX_DEPTH:
        start = next((index for index, word in enumerate(words) if not _is_assignment(word)), None)
        if start is None:
            return calls
        call = Call(words[start], words[start + 1 :])
        calls.append(call)
        inner = _inner_start(call)
        call.args, words = call.args[:inner], call.args[inner:]
        if words and call.is_interpreter:
            words[0] = "./" + (words[0].partition("m")[2] if words[0].startswith("-") else words[0])
    raise ShellError("it is nested too deeply")


def _inner_start(call: Call) -> int:
    """Where in the arguments the wrapped command starts; past the end if there is none."""
    args = call.args
    if call.is_interpreter:
        code_option, index = call.source()
        return len(args) if code_option or "--test" in args[:index] else index
    if call.program == "find":
        actions = (index for index, arg in enumerate(args) if arg in ("-exec", "-execdir", "-ok", "-okdir"))
        return next(actions, len(args)) + 1
    for name in call.names:
        if name in _OWN_SUBCOMMANDS or (name == "command" and call.option("-v -V")):
            break
        if name in _WRAPPERS:
            own = name.count(" ") + _WRAPPERS[name]
            return next(iter(call.operand_indexes()[own:]), len(args))
    return len(args)


_NO_CALL = Call("", [])


class Segment:
    """A step of the shell's grammar, seen as the programs it runs."""

    __slots__ = ("body", "call", "calls", "is_piped", "previous", "step", "substituted")

    def __init__(self, step: Step, previous: Segment | None, is_piped: bool) -> None:
        self.step = step
        self.previous = previous  # in the same chain
        self.is_piped = is_piped or step.then == "|"  # by itself or as part of a group
        self.calls = _calls_of(step.words)
        self.call = self.calls[-1] if self.calls else _NO_CALL  # the program behind the wrappers
        self.body = _chain(step.body, self.is_piped)
        self.substituted = [_chain(steps, False) for steps in step.substituted]

    @property
    def joined_by(self) -> str:
        """The operator before this segment; empty for the first of a chain."""
        return self.previous.step.then if self.previous else ""


def _chain(steps: list[Step], is_piped: bool) -> list[Segment]:
    chain: list[Segment] = []
    for step in steps:
        chain.append(Segment(step, chain[-1] if chain else None, is_piped))
    return chain


def flatten(chain: list[Segment]) -> list[Segment]:
    """Every segment, also those in groups and substitutions, in the order they start."""
    segments = []
    for segment in chain:
        for inner in segment.substituted:
            segments += flatten(inner)
        segments.append(segment)
        segments += flatten(segment.body)
    return segments


@lru_cache(maxsize=REMEMBERED)
def take_apart(command: str) -> list[Segment]:
    """The top-level chain of a command. Raises ShellError if no shell could run it."""
    return _chain(parse(command), False)
