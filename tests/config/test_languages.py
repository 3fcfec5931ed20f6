import subprocess
import sys

import pytest
from turbohtml.detect import LanguageDetection, detect_language

from sitecomb.config.languages import NAMES, parse_language


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("ara", ["ar", "ara", "arabic", " ARABIC ", "arb", "ar-MA", "العربية"]),
        ("fra", ["fr", "fre", "Français", "fr_FR.UTF-8"]),
        ("por", ["pt-BR"]),
        ("cmn", ["zh", "zho", "chi", "Chinese", "mandarin", "zh-Hant-TW"]),
        ("pes", ["fa", "fas", "per", "farsi"]),
        ("nob", ["no", "nb", "Norwegian"]),
    ],
)
def test_a_language_has_many_names(code, words):
    assert {parse_language(word) for word in words} == {code}


def test_every_language_of_the_detector_can_be_named():
    found = {}
    # A letter of each script, whose languages are then ruled out one by one.
    for letter in map(chr, range(0x41, 0xD7A4, 16)):
        while (
            match := detect_language(letter * 9, LanguageDetection(excluded=frozenset(found)))
        ).language:
            found[match.language] = match.name

    assert found.keys() == NAMES.keys()
    assert all(parse_language(code) == parse_language(name) == code for code, name in found.items())


@pytest.mark.parametrize(
    ("word", "hint"),
    [("arabc", "arabic"), ("frnech", "french"), ("jp", "japanese"), ("qqqqq", "afrikaans, akan")],
)
def test_an_unknown_name_suggests_near_ones(word, hint):
    with pytest.raises(ValueError, match=f"unknown language '{word}'.*{hint}"):
        parse_language(word)


def test_naming_a_language_does_not_load_the_detector():
    program = "import sys, sitecomb.config.languages; sys.exit('turbohtml' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
