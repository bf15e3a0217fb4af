"""What `init` does about the changelogs and the archive."""

import posixpath
from itertools import groupby

from todo_lint.formats.changelog.edit import (
    EMPTY,
    EMPTY_ARCHIVE,
    add_unreleased,
    content,
    move_in,
    remove_pieces,
)
from todo_lint.formats.changelog.model import Changelog, Entry, Section, parse_changelog
from todo_lint.formats.text import splice
from todo_lint.repo.generators import find_generator
from todo_lint.repo.git import GitReader
from todo_lint.repo.snapshot import Folder
from todo_lint.setup.draft import Action, Draft, Note, Step, Topic
from todo_lint.setup.edits import given_settings, set_key, with_paragraph

_ARCHIVES = ("DONE.md", "TODO-DONE.md", "TODO-ARCHIVE.md")
_PLAIN_FILE = "100"  # how git's mode starts, where a link's does not
# A changelog in one of these folders is another project's, or a sample.
_FOREIGN = {"vendor", "vendored", "third_party", "third-party", "node_modules", "external", "deps"}
_FOREIGN |= {"test", "tests", "testdata", "fixtures", "__fixtures__", "template", "templates", "docs"}


def name_packages(draft: Draft) -> None:
    """Put the changelogs of a monorepo's packages into the settings, so that they are guarded too."""
    if "changelog" in given_settings(draft.files).get("files", {}):
        return
    top = draft.settings.changelog
    rows = (GitReader(draft.top).ask("ls-files", "-z", "--stage", "--", f"*/{top}") or "").split("\0")
    paths = [row.partition("\t")[2] for row in rows if row.startswith(_PLAIN_FILE)]
    own = [path for path in paths if _FOREIGN.isdisjoint(path.lower().split("/"))]
    # A glob also covers the packages that are still to come.
    parents = {path: posixpath.dirname(posixpath.dirname(path)) for path in own}
    if globs := dict.fromkeys(f"{parent}/*/{top}" if parent else path for path, parent in parents.items()):
        set_key(draft, "changelog", [top, *globs], table="files")


def create_archive(draft: Draft) -> None:
    """Create the file that finished tasks go to, or give the one that exists an Unreleased section."""
    settings, generator = draft.settings, find_generator(draft.top)
    if generator and "archive" not in given_settings(draft.files).get("files", {}):
        free = (name for name in _ARCHIVES if not draft.files.exists(name))
        set_key(draft, "archive", next(free, _ARCHIVES[-1]), table="files")
        draft.notes.append(Note(Topic.GENERATOR, settings.changelog, generator.name, settings.archive))
    path = settings.archive
    old = draft.read(path) or ""
    text = add_unreleased(old or (EMPTY_ARCHIVE if settings.separate_archive else EMPTY))
    draft.put(path, text, Step(Action.ADDED_UNRELEASED if old else Action.CREATED, path))
    if settings.separate_archive and draft.read(settings.changelog):
        _move_over(draft)


def _move_over(draft: Draft) -> None:
    """Bring the changelog's finished tasks to the archive, where no generator can erase them.

    Those that are released are copied, since a release stays as it is.
    """
    settings, changelog = draft.settings, draft.files.changelog
    text = draft.read(settings.archive) or ""
    known = parse_changelog(text)
    entries = _only_in(changelog, known)
    if not entries:
        return
    unreleased = [entry for entry in entries if entry.section.is_open]
    text = move_in(text, [(entry, entry.heading) for entry in unreleased])
    for section in dict.fromkeys(entry.section for entry in entries):
        if not section.is_open and not known.releases:
            text = with_paragraph(text, _finished_in(section))
    draft.put(settings.archive, text, Step(Action.MOVED_ENTRIES, settings.archive, settings.changelog))
    if unreleased:
        rest = parse_changelog(remove_pieces(changelog.text, unreleased))
        left = _without_unreleased(rest) if find_generator(draft.top) else rest.text
        draft.put(settings.changelog, left, Step(Action.TOOK_ENTRIES, settings.changelog))


def tool_that_may_erase_tasks(files: Folder) -> str | None:
    """Name the changelog's release tool, if that file has finished tasks which `init` would save."""
    settings = files.settings
    if settings.separate_archive:
        at_risk = _only_in(files.changelog, files.changelog_at(settings.archive))
    else:
        at_risk = [] if "archive" in given_settings(files).get("files", {}) else files.changelog.archived()
    generator = find_generator(files.top) if at_risk else None
    return generator.name if generator else None


def _only_in(changelog: Changelog, archive: Changelog) -> list[Entry]:
    entries = (entry for section in changelog.sections for entry in section.entries)
    return [entry for entry in entries if entry.id and not archive.archives(entry.id)]


def _finished_in(release: Section) -> list[str]:
    """The lines of a release that has only its archive entries."""
    lines = [" - ".join(filter(None, [f"## {release.name}", release.date]))]
    for heading, entries in groupby(
        (entry for entry in release.entries if entry.id), lambda one: one.heading
    ):
        lines += ["", f"### {heading}", ""] if heading else [""]
        lines += [line for entry in entries for line in entry.lines]
    return lines


def _without_unreleased(changelog: Changelog) -> str:
    """Take out an empty Unreleased, which a generator would bury under its releases."""
    section = changelog.unreleased
    if not section or section.version or content(section):
        return changelog.text
    end = section.pieces[0].line - 1 if section.pieces else section.line + len(section.lines) - 1
    return splice(changelog.text, [(section.line, end, [])])
