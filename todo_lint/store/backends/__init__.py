"""The four kinds of project, each a kind of `Transaction`, and the one place that chooses among them."""

from todo_lint.store.backends.folder import PlainFolder
from todo_lint.store.backends.local import Local
from todo_lint.store.backends.protected import Protected
from todo_lint.store.backends.remote import Remote
from todo_lint.store.branches import Base
from todo_lint.store.clone import Clone
from todo_lint.store.transaction import Transaction


class ProtectedRemote(Protected, Remote):
    """A protected base as most teams have it: on a server."""


def base_named(clone: Clone, name: str | None = None) -> Base:
    """Return the usual base, or another that the caller chose."""
    return Base(name or clone.usual_base, is_protected=clone.settings.protected_base)


def backend_for(clone: Clone, base: Base) -> type[Transaction]:
    if not clone.has_git:
        return PlainFolder
    if base.is_protected:
        return ProtectedRemote if clone.remote else Protected
    return Remote if clone.remote else Local


def read(clone: Clone) -> Transaction:
    """Return the project as it stands on its usual base, without the network."""
    base = base_named(clone)
    return backend_for(clone, base)(clone, base)
