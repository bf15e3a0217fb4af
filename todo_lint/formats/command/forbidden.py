"""What a verification command must never do. A safety net against accidents, and not a sandbox."""

from __future__ import annotations

from itertools import pairwise

from todo_lint.formats.command.calls import SHELLS, Call, listed, program_name
from todo_lint.formats.command.paths import credential_file, outside_target
from todo_lint.formats.command.segments import Segment, flatten, take_apart
from todo_lint.formats.command.shell import STREAM, SUBSTITUTION

# Each harm: what the command does, and what to do instead.
Harm = tuple[str, str]
_PRIVILEGE = ("runs with raised privileges", "set the machine up beforehand, and verify as an ordinary user")
_DESTRUCTION = ("can destroy files or work", "take that step out; let the tests use a temporary folder")
_PUBLISHING = ("publishes", "only build or pack here, and publish from a release job")
_HIDDEN_CODE = ("runs code that is not in a file", "put the code in a test or script and run that file")
_DOWNLOAD = ("runs what it downloads", "commit the script to the repository and run that copy")
_CREDENTIALS = ("reads credentials", "give the tests a made-up credential of their own")
_OUTSIDE = ("writes outside the repository", "write to a file in the repository, or drop the redirect")

_BY_NAME = {
    name: harm
    for names, harm in (
        ("sudo,doas,su,pkexec,runas,gsudo", _PRIVILEGE),
        ("git clean,git filter-branch,git filter-repo,git stash clear,git stash drop", _DESTRUCTION),
        ("mkfs,mke2fs,mkswap,wipefs,fdisk,shred,rimraf,terraform destroy,tofu destroy", _DESTRUCTION),
        ("eval,exec,deno eval,iex,Invoke-Expression", _HIDDEN_CODE),
        (
            "git push,git subtree push,git lfs push,npm publish,npm unpublish,pnpm publish,yarn publish,"
            "yarn npm publish,bun publish,deno publish,jsr publish,lerna publish,changeset publish,"
            "vsce publish,semantic-release,twine upload,uv publish,poetry publish,hatch publish,flit publish,"
            "pdm publish,rye publish,maturin publish,maturin upload,cargo publish,cargo yank,gem push,"
            "rake release,nuget push,dotnet nuget push,docker push,docker image push,docker manifest push,"
            "docker compose push,docker-compose push,buildah push,helm push,mix hex.publish,dart pub publish,"
            "flutter pub publish,pod trunk push,cabal upload,stack upload,lein deploy,conan upload,"
            "gh release create,gh release upload,goreleaser release,mkdocs gh-deploy",
            _PUBLISHING,
        ),
    )
    for name in listed(names)
}

# Programs that do harm only under some options: the short ones as letters, then the others.
_BY_OPTION = {
    "rm": ("rRf", "--recursive --force", _DESTRUCTION),
    "git rm": ("f", "--force", _DESTRUCTION),
    "git reset": ("", "--hard", _DESTRUCTION),
    "git checkout": ("f", "--force", _DESTRUCTION),
    "chmod": ("R", "--recursive", _DESTRUCTION),
    "chown": ("R", "--recursive", _DESTRUCTION),
    "chgrp": ("R", "--recursive", _DESTRUCTION),
    "dd": ("", "if of", _DESTRUCTION),
    "rsync": ("", "--delete", _DESTRUCTION),
    "rmdir": ("", "/s /S", _DESTRUCTION),
    "rd": ("", "/s /S", _DESTRUCTION),
    "del": ("", "/s /S /f /F", _DESTRUCTION),
    "Remove-Item": ("", "-Recurse -Force", _DESTRUCTION),
    "docker build": ("", "--push", _PUBLISHING),
    "docker buildx": ("", "--push", _PUBLISHING),
    "cmd": ("", "/c /C", _HIDDEN_CODE),
    "pwsh": ("", "-c -Command -command -EncodedCommand -enc", _HIDDEN_CODE),
    "env": ("", "-S --split-string", _HIDDEN_CODE),
    "npx": ("", "-c --call", _HIDDEN_CODE),
    "npm exec": ("", "-c --call", _HIDDEN_CODE),
}
_PUBLISHING_GOALS = {
    "mvn": ("deploy", "deploy:deploy", "deploy:deploy-file", "release:perform", "jib:build"),
    "sbt": ("publish", "publishSigned"),
    "setup.py": ("upload",),
}
_DOWNLOADERS = ("curl", "wget", "fetch", "http", "https", "aria2c", "nc", "iwr", "irm", "Invoke-WebRequest")


def harm_in(chain: list[Segment]) -> tuple[str, Harm] | None:
    """The first forbidden thing in a command: the words that show it, and what is wrong with them."""
    segments = flatten(chain)
    if shown := _download_that_runs(segments):
        return shown, _DOWNLOAD
    for segment in segments:
        for call in segment.calls:
            if found := _harm_of(call):
                return found
        if shown := _mass_deletion(segment):
            return shown, _DESTRUCTION
        if _is_fed_code(segment):
            return f"text fed to {segment.calls[0].program}", _HIDDEN_CODE
        if shown := credential_file(segment):
            return shown, _CREDENTIALS
    if shown := outside_target(chain):
        return f"the output to {shown}", _OUTSIDE
    return None


def _harm_of(call: Call) -> tuple[str, Harm] | None:
    for name in call.names:
        if name in _BY_NAME:
            return name, _BY_NAME[name]
        if name in _BY_OPTION:
            letters, options, harm = _BY_OPTION[name]
            if option := call.option(options) or call.cluster(letters):
                return f"{name} {option}", harm
    if call.program == "trap" and call.args:
        return harm_in(take_apart(call.args[0]))
    if call.program.startswith("mkfs."):
        return call.program, _DESTRUCTION
    if call.is_interpreter and (option := call.source()[0]):
        return f"{call.program} {option}", _HIDDEN_CODE
    if call.program == "bun" and call.args[:1] in (["-e"], ["--eval"], ["-p"], ["--print"]):
        return f"bun {call.args[0]}", _HIDDEN_CODE
    if goal := next((goal for goal in call.args if _publishes(call.program, goal)), ""):
        return (f"{call.program} {goal}", _PUBLISHING) if goal in call.operands() else None
    return None


def _publishes(program: str, goal: str) -> bool:
    """For the build tools that take several goals in a row."""
    if program == "gradle":
        task = goal.rpartition(":")[2]
        return task.startswith(("publish", "uploadArchives")) and not task.endswith(("Local", "Test"))
    return goal in _PUBLISHING_GOALS.get(program, ())


def _mass_deletion(segment: Segment) -> str:
    """Even a plain `rm` deletes without bounds when `find` or `xargs` feeds it."""
    programs = [call.program for call in segment.calls]
    words = segment.step.words
    if "find" in programs:
        if "-delete" in words:
            return "find -delete"
        actions = pairwise(words)
        if any(word.startswith(("-exec", "-ok")) and program_name(run) == "rm" for word, run in actions):
            return "find -exec rm"
    return "xargs rm" if "xargs" in programs and segment.call.program == "rm" else ""


def _runs_its_input(segment: Segment) -> bool:
    """Whether this is an interpreter whose script is a stream, and no file of the project."""
    call = segment.call
    if call.is_interpreter:
        return not call.option("--test --version --help -V -n --check")
    is_script = len(segment.calls) > 1 and segment.calls[-2].is_interpreter
    return is_script and call.typed.endswith((STREAM, "/dev/stdin"))


def _is_fed_code(segment: Segment) -> bool:
    if not _runs_its_input(segment):
        return False
    if segment.step.substituted or any(operator.startswith("<<") for operator, _ in segment.step.redirects):
        return True
    feeder = segment.previous if segment.joined_by == "|" else None
    return feeder is not None and (
        segment.call.program in SHELLS or feeder.call.program in ("echo", "printf")
    )


def _download_that_runs(segments: list[Segment]) -> str:
    """The downloader whose output is run: through a pipe, a substitution or a saved file."""
    downloader, in_pipe = "", False
    saved: set[str] = set()
    for segment in segments:
        call = segment.call
        if call.program in _DOWNLOADERS:
            downloader, in_pipe = call.program, segment.is_piped
            saved.update(_saved_names(segment))
        elif downloader:
            is_substituted = bool(segment.substituted) and any(
                inner.call.program in _DOWNLOADERS
                for chain in segment.substituted
                for inner in flatten(chain)
            )
            if (
                (_runs_its_input(segment) and (in_pipe or is_substituted))
                or (is_substituted and call.typed.endswith(SUBSTITUTION))
                or ("/" in call.typed and call.typed.rpartition("/")[2] in saved)
                or (_runs_its_input(segment) and not saved.isdisjoint(_saved_names(segment)))
            ):
                return downloader
            in_pipe = in_pipe and (segment.is_piped or bool(segment.body))
    return ""


def _saved_names(segment: Segment) -> list[str]:
    """The names under which a download may have been saved."""
    call = segment.call
    names = [target for _, target in segment.step.redirects]
    saves = call.cluster("oO") or any(
        arg.startswith(("-o", "--output", "--remote-name")) for arg in call.args
    )
    if saves or call.program != "curl":
        names += [arg.removeprefix("-o").removeprefix("-O") for arg in call.args]
    return [name.partition("?")[0].rpartition("/")[2].rpartition("=")[2] for name in names]
