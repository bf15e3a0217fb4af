"""What a check must never do (rule I10). A safety net against accidents, and not a sandbox."""

from __future__ import annotations

import posixpath
from fnmatch import fnmatchcase
from itertools import pairwise

from todo_lint.formats.command.calls import SHELLS, Call, Segment, flatten, listed, program_name, take_apart
from todo_lint.formats.command.shell import STREAM, SUBSTITUTION

Harm = tuple[str, str]  # what the command does, and what to do instead
Found = tuple[str, Harm]  # the words that show a harm, and the harm

_PRIVILEGE = ("runs with raised privileges", "set the machine up beforehand, and verify as an ordinary user")
_DESTRUCTION = ("can destroy files or work", "take that step out; let the tests use a temporary folder")
_REMOVAL = ("can remove more than a check should", "name each file or folder, inside the repository")
_PUBLISHING = ("publishes", "only build or pack here, and publish from a release job")
_INLINE_CODE = ("runs code that is not in a file", "put the code in a test or script and run that file")
_DOWNLOAD = ("runs what it downloads", "commit the script to the repository and run that copy")
_CREDENTIALS = ("reads credentials", "give the tests a made-up credential of their own")
_OUTSIDE = ("writes outside the repository", "write to a file in the repository, or drop the redirect")

# A program with its subcommands. If options follow, it is forbidden only under one of them.
_TABLE = {
    _PRIVILEGE: "sudo,doas,su,pkexec,runas,gsudo",
    _DESTRUCTION: (
        "git checkout,git restore,git stash,git clean,git reset --hard --merge,git rm -f --force,"
        "git switch -f --force --discard-changes,git checkout-index -f --force,git read-tree -u,"
        "git apply -R --reverse,git submodule -f --force,git worktree remove -f --force,git branch -D,"
        "git filter-branch,git filter-repo,chmod -R --recursive,chown -R --recursive,chgrp -R --recursive,"
        "rsync --delete,dd,mkfs,mke2fs,mkswap,wipefs,fdisk,shred,terraform destroy,tofu destroy"
    ),
    _INLINE_CODE: (
        "eval,exec,deno eval,iex,Invoke-Expression,cmd /c,cmd /C,env -S --split-string,npx -c --call,"
        "npm exec -c --call"
    ),
    _PUBLISHING: (
        "git push,git subtree push,git lfs push,npm publish,npm unpublish,pnpm publish,yarn publish,"
        "yarn npm publish,bun publish,deno publish,jsr publish,lerna publish,changeset publish,"
        "vsce publish,semantic-release,twine upload,uv publish,poetry publish,hatch publish,flit publish,"
        "pdm publish,rye publish,maturin publish,maturin upload,cargo publish,cargo yank,gem push,"
        "rake release,nuget push,dotnet nuget push,docker push,docker image push,docker manifest push,"
        "docker build --push,docker buildx --push,docker compose push,docker-compose push,buildah push,"
        "helm push,mix hex.publish,dart pub publish,flutter pub publish,pod trunk push,cabal upload,"
        "stack upload,lein deploy,conan upload,gh release create,gh release upload,goreleaser release,"
        "mkdocs gh-deploy"
    ),
}
_FORBIDDEN = {
    entry.partition(" -")[0]: (harm, [word for word in entry.split() if word.startswith("-")])
    for harm, entries in _TABLE.items()
    for entry in listed(entries)
}
_ONLY_READS = ("git stash list", "git stash show")
_PUBLISHING_GOALS = listed(
    "deploy,deploy:deploy,deploy:deploy-file,release:perform,jib:build,publish,publishSigned,upload"
)

_REMOVERS = ("rm", "rimraf", "rmdir", "rd", "del", "Remove-Item")
_DOWNLOADERS = ("curl", "wget", "fetch", "http", "https", "aria2c", "nc", "iwr", "irm", "Invoke-WebRequest")
_ELSEWHERE = ("/", "~", "$HOME", "${HOME", "$TMP", "${TMP", "$env:", "%USERPROFILE%", "%TEMP%", "%APPDATA%")
_STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2")
_KEYS = listed(".ssh,.aws/credentials,id_rsa,id_dsa,id_ecdsa,id_ed25519")
# A project may well have its own .npmrc, so these count only outside it.
_LOGINS = listed(
    ".netrc,_netrc,.npmrc,.pypirc,.git-credentials,.pgpass,.my.cnf,.vault-token,.docker/config.json,"
    ".kube/config,.config/gh,.config/gcloud,.gnupg,.aws,.azure,.cargo/credentials,.cargo/credentials.toml,"
    ".gem/credentials,etc/shadow"
)
_FIXTURE_FOLDERS = listed("test,tests,testdata,fixtures,spec")


def harm_in(chain: list[Segment]) -> Found | None:
    """The first forbidden thing in a command."""
    segments = flatten(chain)
    if downloader := _download_that_runs(segments):
        return downloader, _DOWNLOAD
    for segment in segments:
        for call in segment.calls:
            if found := _harm_of(call):
                return found
        if words := _unnamed_removal(segment):
            return words, _REMOVAL
        if _is_fed_code(segment):
            return f"text fed to {segment.calls[0].program}", _INLINE_CODE
        if path := _credential_file(segment):
            return path, _CREDENTIALS
    return _harm_to_files(chain, ".")


# Programs


def _harm_of(call: Call) -> Found | None:
    if call.names[0] in _ONLY_READS:
        return None
    for name in call.names:
        if name in _FORBIDDEN:
            harm, options = _FORBIDDEN[name]
            if not options:
                return name, harm
            letters = "".join(option[1] for option in options if len(option) == 2)
            if option := call.option(" ".join(options)) or call.cluster(letters):
                return f"{name} {option}", harm
    if call.program == "trap" and call.args:
        return harm_in(take_apart(call.args[0]))
    if call.program.startswith("mkfs."):
        return call.program, _DESTRUCTION
    if option := _code_option(call):
        return f"{call.program} {option}", _INLINE_CODE
    if goal := _publishing_goal(call):
        return f"{call.program} {goal}", _PUBLISHING
    return None


def _code_option(call: Call) -> str:
    """The option with which an interpreter is handed code."""
    if call.is_interpreter:
        return call.source()[0]
    if call.program == "pwsh":
        return call.option("-c -Command -command -EncodedCommand -enc")
    if call.program == "bun" and call.args[:1] in (["-e"], ["--eval"], ["-p"], ["--print"]):
        return call.args[0]
    return ""


def _publishing_goal(call: Call) -> str:
    """The goal that publishes, for the build tools that take several in a row."""
    if call.program not in ("mvn", "sbt", "setup.py", "gradle"):
        return ""
    for goal in call.operands():
        if call.program == "gradle":
            task = goal.rpartition(":")[2]
            if task.startswith(("publish", "uploadArchives")) and not task.endswith(("Local", "Test")):
                return goal
        elif goal in _PUBLISHING_GOALS:
            return goal
    return ""


# Files


def _harm_to_files(chain: list[Segment], folder: str | None) -> Found | None:
    """The first file that is written or removed and must not be. `folder` follows each `cd` on the way."""
    for segment in chain:
        for inner in (*segment.substituted, segment.body):
            if found := _harm_to_files(inner, folder):
                return found
        for path in _written(segment):
            if path not in _STREAMS and _resolve(folder, path) is None:
                return f"the output to {path}", _OUTSIDE
        call = segment.call
        if call.program in _REMOVERS:
            for path in call.operands():
                if not _may_remove(call, folder, path):
                    return f"{call.program} {path}", _REMOVAL
        elif call.program in ("cd", "pushd"):
            folder = _resolve(folder, next(iter(call.operands()), "." if call.args else "~"))
    return None


def _resolve(folder: str | None, path: str) -> str | None:
    """Where a path leads from a folder, both counted from the repository's top. None is outside it."""
    if folder is None or path.startswith(_ELSEWHERE) or path[1:3] in (":\\", ":/"):
        return None
    resolved = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
    return None if resolved.partition("/")[0] in ("..", "") else resolved


def _written(segment: Segment) -> list[str]:
    paths = [
        target
        for operator, target in segment.step.redirects
        if ">" in operator and not (operator == ">&" and (target.isdigit() or target == "-"))
    ]
    if segment.call.program == "tee":
        paths += [path for path in segment.call.operands() if not _is_temporary(path)]
    return paths


def _is_temporary(path: str) -> bool:
    """Whether this is one file in /tmp, where it is a harmless habit to copy a log or remove a socket."""
    return path.startswith("/tmp/") and ".." not in path and "*" not in path


def _may_remove(call: Call, folder: str | None, path: str) -> bool:
    """Whether the path names something in the repository, other than all of it or git's own files."""
    takes_folders = call.program != "rm" or bool(call.option("--recursive") or call.cluster("rR"))
    resolved = _resolve(folder, path)
    if resolved is None:
        return _is_temporary(path) and not takes_folders
    if takes_folders and any(sign in f"{folder}/{path}" for sign in "$%{"):  # it may expand to anything
        return False
    # `.` and `*` are not names even after a `cd`, which may have failed.
    parts = [part for part in posixpath.normpath(path.replace("\\", "/")).split("/") if part != ".."]
    is_named = bool(parts and parts[0].strip("*?."))
    is_git = any(part.startswith(".") and fnmatchcase(".git", part) for part in resolved.split("/"))
    return is_named and resolved != "." and not is_git


def _unnamed_removal(segment: Segment) -> str:
    """The words with which `find` or `xargs` removes whatever it comes upon."""
    programs = [call.program for call in segment.calls]
    words = segment.step.words
    if "find" in programs:
        if "-delete" in words:
            return "find -delete"
        for action, program in pairwise(words):
            if action.startswith(("-exec", "-ok")) and program_name(program) in _REMOVERS:
                return f"find -exec {program_name(program)}"
    if "xargs" in programs and segment.call.program in _REMOVERS:
        return f"xargs {segment.call.program}"
    return ""


def _credential_file(segment: Segment) -> str:
    """The word that names a file of credentials, if there is one."""
    words = segment.step.words + [target for _, target in segment.step.redirects]
    if segment.call.program in ("grep", "egrep", "fgrep", "rg") and not segment.call.option("-f --file"):
        for pattern in segment.call.operands()[:1]:
            words.remove(pattern)
    for word in words:
        if "://" not in word and ("." in word or "_" in word or "shadow" in word):
            paths = word.replace("\\", "/").replace("@", "=").replace(":", "=").split("=")
            if any(_is_credential(path) for path in paths):
                return word
    return ""


def _is_credential(path: str) -> bool:
    if _resolve(".", path) is None:
        return _has_part(path, _KEYS) or _has_part(path, _LOGINS)
    return _has_part(path, _KEYS) and not _has_part(path, _FIXTURE_FOLDERS)


def _has_part(path: str, names: frozenset[str]) -> bool:
    enclosed = f"/{path}/"
    return any(f"/{name}/" in enclosed for name in names)


# Code that comes through a pipe or a download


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
