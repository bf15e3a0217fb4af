"""What `init` does about the changelogs and the archive."""

from todo_lint.formats.changelog.edit import EMPTY_ARCHIVE, add_unreleased
from todo_lint.setup.draft import Action, Draft, Step


def create_archive(draft: Draft) -> None:
    """Create the file that finished tasks go to, or give the one that exists an Unreleased section."""
    path = draft.settings.archive
    old = draft.read(path) or ""
    text = add_unreleased(old or (EMPTY_ARCHIVE if draft.settings.separate_archive else ""))
    draft.put(path, text, Step(Action.ADDED_UNRELEASED if old else Action.CREATED, path))
