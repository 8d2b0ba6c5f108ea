import pickle
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklattn import TextTokenizer
from sklattn._text import words
from sklattn._text.words import fold, split_words, word_spans
from tests.helpers import ROOT, run_python


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("C++ and C# or C", ["c++", "and", "c#", "or", "c"]),
        ("Cooking--Italian", ["cooking", "italian"]),
        ("geo-redundant 802.11ac.", ["geo", "-", "redundant", "802.11ac", "."]),
        ("don't stop", ["don't", "stop"]),
        ("good👍🏽👨‍👩‍👧", ["good", "👍🏽", "👨‍👩‍👧"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("佳能EF镜头", ["佳", "能", "ef", "镜", "头"]),
        ("東京のタワー", ["東", "京", "の", "タワー"]),
        ("กินข้าว", ["กิ", "น", "ข้", "า", "ว"]),
        ("ខ្មែរភាសា", ["ខ្មែ", "រ", "ភា", "សា"]),
        ("ကမ္ဘာကြီး", ["က", "မ္ဘာ", "ကြီး"]),
        ("🇩🇪🇫🇷🇮", ["🇩🇪", "🇫🇷", "🇮"]),
        ("اللغة العربية", ["اللغة", "العربية"]),
        ("Java™ a\ud800", ["java", "™", "a", "\ufffd"]),
    ],
)
def test_words(text, words):
    assert split_words(text) == words


@pytest.mark.parametrize(
    "variant",
    [
        unicodedata.normalize("NFD", "L'École C++ one"),
        "L'ÉCOLE C++ ONE",
        "Ｌ＇Éｃｏｌｅ Ｃ＋＋ ｏｎｅ",
        "L’École C++ one",
        "L'École\r\nC++\tone",
        "\ufeffL'École C++ one",
        "L'Éc\u200bole C++\u00a0o\u00adne\u200d",
    ],
)
def test_forms_of_one_text_give_the_same_words(variant):
    assert split_words(variant) == ["l'école", "c++", "one"]


@given(st.text(st.characters(exclude_categories=())) | st.text("aÉe\u0301\u200b'’+#-.1中ｱﾞ ½ß\r\n"))
def test_offsets_slice_back(text):
    words, spans = split_words(text), word_spans(text)
    assert len(words) == len(spans)
    assert spans == sorted(spans)
    for word, (start, end) in zip(words, spans, strict=True):
        assert 0 <= start < end <= len(text)
        assert word in fold(text[start:end])


def test_unknown_words_keep_their_place_and_truncation_keeps_the_start():
    tokenizer = TextTokenizer(max_length=3).fit(["a b c d"])
    ids = tokenizer.transform(["a z c a", "d", ""])
    assert ids.dtype == np.int32
    assert ids.tolist() == [[2, 1, 4], [1, 0, 0], [0, 0, 0]]
    assert tokenizer.inverse_transform(ids).tolist() == ["a <unk> c", "<unk>", ""]
    assert "z" not in tokenizer.vocabulary_


def test_vocabulary_keeps_the_words_of_most_rows():
    texts = ["rare rare rare common", "common", "common usual", "usual"]
    assert list(TextTokenizer(vocab_size=3).fit(texts).vocabulary_)[2:] == ["common"]
    assert list(TextTokenizer(min_count=2).fit(texts).vocabulary_)[2:] == ["common", "usual"]


@settings(max_examples=2000)
@given(st.lists(st.sampled_from([*"aC1_'.,+#- \r\n\x1f\x7f~!/", "++", "x" * 63, "7" * 64])))
def test_the_shortcut_for_ascii_cuts_as_the_rules_do(pieces):
    text = "".join(pieces).lower()
    assert word_spans(text) == [match.span() for match in words.RULES[2]._word.finditer(text)]


def test_letter_case_makes_no_difference_in_any_script():
    cased = [c for c in map(chr, range(sys.maxunicode)) if c.isalpha() and c.upper() != c.lower()]
    assert len(cased) > 2500
    assert [c for c in cased if len({fold(c), fold(c.upper()), fold(c.lower())}) > 1] == []
    for a, b in [("İADE", "iade"), ("ILIK", "ılık"), ("ΟΔΟΣ", "οδός"), ("MASSE", "Maße")]:
        assert split_words(a) == split_words(b)


def test_the_newest_rules_leave_no_character_to_the_version_of_regex():
    rules = words.RULES[words.NEWEST_RULES]
    for pattern in (rules._word, rules._non_ascii, words._METRIC_WORD, words._UNSPACED_CHARACTER):
        assert r"\X" not in pattern.pattern


@given(st.text("aİıß 🇩🇪ខ្មែကမ္ဘ\u200d\u0301👍🏽"))
def test_format_1_cuts_by_its_own_rules(text):
    released = words.WordRules(r"\X", str.casefold)
    assert words.RULES[1].split(text) == released.split(text)
    assert words.RULES[1].spans(text) == released.spans(text)


def test_a_model_of_format_1_keeps_its_rules():
    model = pickle.loads((ROOT / "tests/saved/format1/classifier.pickle").read_bytes())
    assert model.tokenizer_.tokenize("ılık")[0][0] == "ılık"
    assert not np.array_equal(*model.transform(["ılık", "ilik"]))
    assert TextTokenizer().fit(["ılık"]).tokenize("ılık")[0][0] == "ilik"


FLAGS = """
import resource
from sklattn._text.words import RULES, metric_words, space_out
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))  # a quadratic search would take hours
text = "\\U0001f1e9\\U0001f1ea" * 100_000
print(*(len(cut(text)) for rules in RULES.values() for cut in (rules.split, rules.spans)))
metric_words(text), space_out(text)
"""


def test_a_long_run_of_flags_is_cut_in_one_pass():
    assert set(run_python("-c", FLAGS).stdout.split()) == {"100000"}
