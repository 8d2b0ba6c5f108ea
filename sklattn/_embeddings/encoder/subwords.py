"""Cut a text as an encoder's tokenizer does, and find the tokens of each of our words.

`tokenizers` 1.0 gives no offsets, so tokens are found by their letters. Both sides are
compared without what a tokenizer may change: spaces, and unless it reads bytes, case and accents.
"""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate

import numpy as np

from sklattn._embeddings.vectors import load_tokenizer
from sklattn._text.words import MAX_WORD

#: The bytes that a byte-level vocabulary writes as themselves, and then the others.
_SHOWN = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {byte: byte for byte in _SHOWN} | dict(enumerate(sorted({*range(256)} - {*_SHOWN}), 256))
_SPACES = bytes([*range(33), 127])
#: How many bytes a token may lie past the one before it, for each unknown token between them.
_REACH = 8 * MAX_WORD


@dataclass(frozen=True)
class Subwords:
    """A text's tokens, in windows of one length."""

    #: Token ids of shape (windows, steps).
    windows: np.ndarray
    #: For each token, the window that has it most in the middle, and its step there.
    window: np.ndarray
    step: np.ndarray
    #: The tokens from ``starts[i]`` up to ``ends[i]`` make up word i. None is empty.
    starts: np.ndarray
    ends: np.ndarray


@lru_cache(maxsize=16384)
def _plain(character: str) -> bytes:
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(c for c in apart if unicodedata.category(c)[0] not in "CMZ").encode()


def _raw(character: str) -> bytes:
    return character.encode().translate(None, _SPACES)


class SubwordTokenizer:
    """The tokenizer that a tokenizer.json defines."""

    def __init__(self, definition: str) -> None:
        self._tokenizer = load_tokenizer(definition)
        settings = json.loads(definition)
        self._reads_bytes = '"ByteLevel"' in json.dumps(settings.get("pre_tokenizer"))
        self._continues = settings["model"].get("continuing_subword_prefix") or ""
        self._letters = cache(self._letters_of)
        specials, bare = self._ids("a", True), self._ids("a", False)
        at = specials.index(bare[0])
        self._opening, self._closing = specials[:at], specials[at + len(bare) :]

    def _ids(self, text: str, with_specials: bool) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=with_specials).ids)

    def _letters_of(self, token: int) -> bytes:
        spelled = self._tokenizer.id_to_token(token)
        if self._reads_bytes:
            return spelled.translate(_BYTES).encode("latin-1", "ignore").translate(None, _SPACES)
        return b"".join(map(_plain, spelled.removeprefix(self._continues).replace("\u2581", "")))

    def cut(self, text: str, spans: Sequence[tuple[int, int]], prefix: str, size: int) -> Subwords:
        """Return windows of at most `size` tokens. Each starts with the tokens of `prefix`.

        `spans` are the words' offsets in `text`. With none, all tokens make up one word.
        """
        whole = (prefix + text).encode(errors="replace").decode()  # a lone surrogate becomes "?"
        ids, characters = self._ids(whole, False), map(_raw if self._reads_bytes else _plain, whole)
        letters = list(characters)
        before = np.array([0, *accumulate(map(len, letters))])[len(prefix) :]
        first, last = self._indices(ids, b"".join(letters))
        n_prefix = int(np.searchsorted(first, before[0]))
        head = self._opening + ids[:n_prefix]
        windows, window, step = _windows(head, ids[n_prefix:], self._closing, size)
        if not (spans and ids):
            n_words = max(len(spans), 1)
            return Subwords(windows, window, step, np.full(n_words, 0), np.full(n_words, len(step)))
        indices = before[np.array(spans)]
        starts = np.searchsorted(last, indices[:, 0], side="right").clip(max=len(ids) - 1)
        ends = np.maximum(np.searchsorted(first, indices[:, 1]), starts + 1)
        shift = len(self._opening)
        return Subwords(windows, window, step, starts + shift, ends + shift)

    def _indices(self, ids: list[int], letters: bytes) -> np.ndarray:
        """Return where in `letters` each token starts, and where it ends.

        Tokens that are not found, such as the unknown one, share the gap that they leave.
        """
        indices: list[tuple[int, int]] = []
        done = lost = 0
        for piece in map(self._letters, ids):
            at = letters.find(piece, done, done + len(piece) + _REACH * lost)
            if at < 0 or (lost and not piece):
                lost += 1
                continue
            indices += [(done, at)] * lost
            done, lost = at + len(piece), 0
            indices.append((at, done))
        return np.array(indices + [(done, len(letters))] * lost, dtype=int).reshape(-1, 2).T


def _windows(
    head: list[int], body: list[int], tail: list[int], size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return windows that overlap by a quarter or more, and each token's window and step."""
    n_tokens, room = len(head) + len(body) + len(tail), size - len(head) - len(tail)
    if n_tokens <= size:
        whole = np.array([head + body + tail], dtype=np.int32)
        return whole, np.zeros(n_tokens, dtype=int), np.arange(n_tokens)
    if 2 * room < size:
        raise ValueError(f"encoder_prefix takes over half of the encoder's {size} positions.")
    spare = len(body) - room
    offsets = np.linspace(0, spare, 1 + -(-spare // (room - room // 4))).round().astype(int)
    windows = np.array([head + body[at : at + room] + tail for at in offsets], dtype=np.int32)
    borders = len(head) + (offsets[:-1] + offsets[1:] + room) // 2
    window = np.searchsorted(borders, np.arange(n_tokens), side="right")
    return windows, window, np.arange(n_tokens) - offsets[window]


@lru_cache(maxsize=2)
def subword_tokenizer(definition: str) -> SubwordTokenizer:
    """Return the `SubwordTokenizer` for the content of a tokenizer.json."""
    try:
        return SubwordTokenizer(definition)
    except ImportError:
        raise
    except Exception as error:  # the tokenizers package raises nothing more specific
        raise ValueError(f"its tokenizer.json cannot be read ({error})") from None
