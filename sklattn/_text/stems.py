"""What is left of a word without the small words that a language attaches to it."""

import regex

#: Conjunctions, prepositions and articles before a word, and pronouns after it.
SEMITIC = {
    regex.compile(r"\p{Arabic}"): (
        [a + b + c for a in ("", "و", "ف") for b in ("", "ب", "ك", "ل", "س") for c in ("", "ال")]
        + ["لل", "ولل", "فلل"],
        ["", "ي", "ك", "ه", "ها", "هم", "هن", "هما", "كم", "نا"],  # noqa: RUF001
    ),
    regex.compile(r"\p{Hebrew}"): (
        [a + b + c for a in ("", "ו") for b in ("", "ש", "כש") for c in ("", *"בכלמה", "מה")],  # noqa: RUF001
        [""],
    ),
}
#: The syllables of a Korean particle.
MAX_PARTICLE = 3
_HANGUL_END = regex.compile(rf"\p{{Hangul}}{{1,{MAX_PARTICLE}}}$")
#: A shorter part between apostrophes is a small word, unless no part is longer.
LEAST_STEM = 4


def has_affixes(word: str) -> bool:
    """Return whether `word` is of a script whose small words need no apostrophe."""
    return bool(_HANGUL_END.search(word) or any(script.match(word) for script in SEMITIC))


def stems(word: str) -> list[str]:
    """Return what `word` could be without its small words, the likeliest first."""
    if "'" in word:  # l'école, dell'arte, istanbul'da, harbour's, isn't
        parts = word.removesuffix("n't").split("'")
        longest = max(map(len, parts))
        return [part for part in reversed(parts) if len(part) >= min(longest, LEAST_STEM)]
    if ending := _HANGUL_END.search(word):
        return [word[:-n] for n in range(1, len(ending[0]) + 1) if n < len(word)]
    for script, (prefixes, suffixes) in SEMITIC.items():
        if script.match(word):
            left = {word.removeprefix(a).removesuffix(b) for a in prefixes for b in suffixes}
            return sorted((s for s in left - {word} if len(s) > 1), key=lambda s: (-len(s), s))
    return []
