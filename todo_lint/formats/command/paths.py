"""The files a command names: credentials, and places outside the repository."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from todo_lint.formats.command.segments import Segment

_ELSEWHERE = ("/", "~", "$HOME", "${HOME", "$TMP", "${TMP", "$env:", "%USERPROFILE%", "%TEMP%", "%APPDATA%")
_STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2")
_SECRET_ANYWHERE = ("/.ssh/", "/.aws/credentials/", "/id_rsa/", "/id_dsa/", "/id_ecdsa/", "/id_ed25519/")
# A project may well have its own .npmrc, so these count only outside it.
_SECRET_OUTSIDE = (
    ".netrc _netrc .npmrc .pypirc .git-credentials .pgpass .my.cnf .vault-token .docker/config.json "
    ".kube/config .config/gh .config/gcloud .gnupg .aws .azure .cargo/credentials .cargo/credentials.toml "
    ".gem/credentials etc/shadow"
)
_FIXTURE_FOLDERS = ("test", "tests", "testdata", "fixtures", "spec")


def credential_file(segment: Segment) -> str:
    """The word that names a file of credentials, if there is one."""
    words = segment.step.words + [target for _, target in segment.step.redirects]
    if segment.call.program in ("grep", "egrep", "fgrep", "rg") and not segment.call.option("-f --file"):
        for pattern in segment.call.operands()[:1]:
            words.remove(pattern)
    for word in words:
        if "." in word or "_" in word or "shadow" in word:
            for path in word.replace("\\", "/").replace("@", "=").replace(":", "=").split("="):
                if _is_credential(path) and "://" not in word:
                    return word
    return ""


def _is_credential(path: str) -> bool:
    enclosed = f"/{path}/"
    if _depth_after(0, path) is None:
        return any(name in enclosed for name in _SECRET_ANYWHERE) or any(
            f"/{name}/" in enclosed for name in _SECRET_OUTSIDE.split()
        )
    return any(name in enclosed for name in _SECRET_ANYWHERE) and not any(
        f"/{folder}/" in enclosed for folder in _FIXTURE_FOLDERS
    )


def outside_target(chain: list[Segment], depth: int | None = 0) -> str:
    """The first file outside the repository that output goes to, following each `cd` on the way."""
    for segment in chain:
        for inner in (*segment.substituted, segment.body):
            if target := outside_target(inner, depth):
                return target
        for target in _written(segment):
            if target not in _STREAMS and _depth_after(depth, target) is None:
                return target
        if segment.call.program in ("cd", "pushd"):
            depth = _depth_after(
                depth, next(iter(segment.call.operands()), "." if segment.call.args else "~")
            )
    return ""


def _written(segment: Segment) -> list[str]:
    targets = [
        target
        for operator, target in segment.step.redirects
        if ">" in operator and not (operator == ">&" and (target.isdigit() or target == "-"))
    ]
    if segment.call.program == "tee":  # a copy of the log in /tmp is a harmless habit
        targets += [path for path in segment.call.operands() if not path.startswith("/tmp/") or ".." in path]
    return targets


def _depth_after(depth: int | None, path: str) -> int | None:
    """How many folders below the repository's top a path leads; None once it has left."""
    if depth is None or path.startswith(_ELSEWHERE) or path[1:3] in (":\\", ":/"):
        return None
    for part in path.replace("\\", "/").split("/"):
        if part not in ("", "."):
            depth += -1 if part == ".." else 1
        if depth < 0:
            return None
    return depth
