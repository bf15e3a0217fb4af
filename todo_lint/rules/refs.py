"""Whether a `Ref:` leads anywhere."""

from __future__ import annotations

import posixpath

from todo_lint.formats.markdown import headings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from todo_lint.repo.snapshot import Snapshot


class Refs:
    """Reads each file once, however many tasks refer to it."""

    def __init__(self, files: Snapshot) -> None:
        self._files = files
        self._pages: dict[str, tuple[str, set[str]]] = {}

    def fault(self, ref: str) -> str | None:
        """What is wrong with it. URLs and paths outside the repository are not judged."""
        written, anchor = _parts(ref)
        if "://" in written or written.startswith(("mailto:", "www.", "~")) or not written:
            return None
        places = self._places(written)
        if any(place.partition("/")[0] == ".." for place in places):
            return None
        path = next((place for place in places if place == "." or self._files.exists(place)), None)
        if not path:
            return None if self._is_in_submodule(places[0]) else f"{written} does not exist"
        return None if not anchor or self._has_anchor(path, anchor) else f"{written} has no '{anchor}'"

    def path(self, ref: str) -> str | None:
        """The file or folder of the repository that it leads to."""
        return next(filter(self._files.exists, self._places(_parts(ref)[0])), None)

    def _places(self, written: str) -> list[str]:
        """From the top or from the tree's folder; as written, or less a remark or a line number after it."""
        # A formatter takes __init__.py for bold text and respells it.
        respelt = written.replace("**", "__")
        spellings = (written, respelt, respelt.split(" ")[0].partition(":")[0].rstrip(",;"))
        folders = ("", posixpath.dirname(self._files.settings.tree))
        places = (posixpath.join(folder, one.lstrip("/")) for one in spellings for folder in folders if one)
        return list(dict.fromkeys(map(posixpath.normpath, places)))

    def _is_in_submodule(self, path: str) -> bool:
        """Its files are in no commit of this repository, and need not be checked out."""
        settings = (line.partition("=") for line in (self._files.text(".gitmodules") or "").split("\n"))
        return any(
            key.strip() == "path" and f"{path}/".startswith(f"{value.strip()}/") for key, _, value in settings
        )

    def _has_anchor(self, path: str, anchor: str) -> bool:
        if path not in self._pages:
            text = "" if path == "." else (self._files.text(path) or "").lower()
            self._pages[path] = text, set(_anchors(text))
        text, titles = self._pages[path]
        anchor = anchor.lower().split(", ")[0].split(" (")[0]
        is_line_range = anchor.startswith("l") and anchor.replace("l", "").replace("-", "").isdigit()
        return not text or is_line_range or _letters(anchor) in titles or anchor in text


def _parts(ref: str) -> tuple[str, str]:
    """The place as it is written, and the anchor."""
    if ref.startswith("[") and ref.endswith(")"):
        ref = ref[:-1].rpartition("](")[2]
    ref = ref.strip("`<>")
    if "%" in ref:
        from urllib.parse import unquote

        ref = unquote(ref)
    written, _, anchor = ref.partition("#")
    return written, anchor


def _anchors(text: str) -> Iterator[str]:
    """Each heading's anchor. One that repeats an earlier heading is numbered from 1."""
    repeats: dict[str, int] = {}
    for heading in headings(text):
        title = _letters(heading.text)
        yield f"{title}{repeats.get(title, '')}"
        repeats[title] = repeats.get(title, 0) + 1


def _letters(text: str) -> str:
    """What every host's heading anchors keep. A link's target is no part of its heading."""
    first, *rest = text.split("](")
    return "".join(filter(str.isalnum, first + "".join(part.partition(")")[2] for part in rest)))
