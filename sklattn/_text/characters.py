"""Cut a string into its characters, and join them again. Case, spaces and marks are kept."""

import re
import unicodedata
from collections.abc import Iterable

#: The token between two columns. Without it, "an" and "nlee" would read as "ann" and "lee".
NEXT_COLUMN = "<column>"
#: A lone surrogate cannot be encoded, hashed or printed.
_SURROGATE = re.compile("[\ud800-\udfff]")
_SYLLABLES, _LETTERS = re.compile("[\uac00-\ud7a3]+"), re.compile("[\u1100-\u11ff]+")


class CharacterRules:
    """The methods of `WordRules`, for code points. A Korean syllable is read as its letters."""

    def split(self, text: str, limit: int | None = None) -> list[str]:
        text = _SURROGATE.sub("\ufffd", text[:limit])
        return list(_SYLLABLES.sub(lambda own: unicodedata.normalize("NFD", own[0]), text)[:limit])

    def spans(self, text: str, limit: int | None = None) -> list[tuple[int, int]]:
        return [(i, i + 1) for i, own in enumerate(text[:limit]) for _ in self.split(own)][:limit]


def join_characters(tokens: Iterable[str]) -> str:
    """Undo `CharacterRules.split`."""
    text = "".join(token for token in tokens if token != NEXT_COLUMN)
    return _LETTERS.sub(lambda own: unicodedata.normalize("NFC", own[0]), text)


def base_letter(character: str) -> str:
    """Return `character` without its case and its accents."""
    return unicodedata.normalize("NFD", character.lower())[0]
