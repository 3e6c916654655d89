"""The wording of features computed from large integers, which stumps see less their origin."""

import re
from collections.abc import Collection, Sequence

from stumpworks.data.column import Column


def with_origins(text: str, columns: Sequence[Column], sources: Collection[int] | None) -> str:
    """Write ``(x - origin)`` for each such column ``x`` in a feature's name or a statement.

    A text that names none of those among its ``sources`` (None for all) lists them at its end.
    """
    read = columns if sources is None else [columns[j] for j in sources if j < len(columns)]
    shifted = {
        c.name: f"({c.name} {'-' if c.origin > 0 else '+'} {abs(c.origin)})"
        for c in read
        if c.origin
    }
    if not shifted or any(each in text for each in shifted.values()):
        return text
    # The longest first, since one name may begin with another.
    names = "|".join(map(re.escape, sorted((c.name for c in read), key=len, reverse=True)))
    # In "x=5" and "x is missing" the stump quotes the column's own value.
    mention = re.compile(rf"(?<!\w)({names})(?!\w)(\W?=(?!=)(?<![ <>!]=)|\W? is missing)?")
    if not any(found[1] in shifted for found in mention.finditer(text)):
        return f"{text} [from {', '.join(shifted.values())}]"
    return mention.sub(
        lambda found: found[0] if found[2] else shifted.get(found[1], found[1]), text
    )
