"""A code fence or a comment that is never closed, and so hides whatever is written behind it."""

from __future__ import annotations


def is_left_open(kind: str, text: str) -> bool:
    """Of a block's kind and text."""
    if kind == "comment":
        return "-->" not in text.rpartition("<!--")[2] and not text.endswith("-->")
    opening, closing = text.lstrip("-*+0123456789.) "), text.rpartition("\n")[2].strip()
    fence = opening[: len(opening) - len(opening.lstrip(opening[:1]))]
    is_closed = "\n" in text and closing.startswith(fence) and not closing.strip(fence)
    return kind == "code" and not is_closed
