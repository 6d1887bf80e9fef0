"""Names in cells that differ only by accident."""

import html
import re
import unicodedata

_MARKUP = r"<[^<>]*>|\x1b\[[\d;]*m|[*`\u00ad\u200b-\u200f\u2060\ufeff]"
_SPACING = r"\s|(?<=[^\W\d])[-_]"  # between digits a mark tells names apart, as in 1_10 and 11_0
_AROUND = ".,;:!?_'\"‘’“”"


def bare(name: str) -> str:
    """Without letter case, spacing, punctuation around it, or markup and colors left from pasting."""
    text = unicodedata.normalize("NFKC", re.sub(_MARKUP, "", html.unescape(name))).casefold()
    return re.sub(_SPACING, "", text).strip(_AROUND)


def first_part(name: str) -> str:
    """A tab or a line break inside a name means that two cells ran together."""
    return re.split(r"[\t\n]", name)[0]
