"""The languages that the detector knows, and the names that people give them."""

import re

# The ISO 639-3 code that is reported, the ISO 639-1 code, the English name, then other spellings.
_TABLE = """
afr af afrikaans
aka ak akan tw twi
amh am amharic አማርኛ
ara ar arabic arb العربية عربي
aze az azerbaijani azj azeri azərbaycanca
bel be belarusian belarussian byelorussian беларуская
ben bn bengali bangla বাংলা
bul bg bulgarian български
cat ca catalan valencian català
ces cs czech cze čeština
cmn zh chinese zho chi mandarin 中文
cym cy welsh wel cymraeg
dan da danish dansk
deu de german ger deutsch
ell el greek gre ελληνικά
eng en english
epo eo esperanto
est et estonian ekk eesti
fin fi finnish suomi
fra fr french fre français francais
guj gu gujarati ગુજરાતી
heb he hebrew iw עברית
hin hi hindi हिन्दी हिंदी
hrv hr croatian hrvatski
hun hu hungarian magyar
hye hy armenian arm հայերեն
ind id indonesian in
ita it italian italiano
jav jv javanese jw
jpn ja japanese 日本語
kan kn kannada ಕನ್ನಡ
kat ka georgian geo ქართული
khm km khmer cambodian ខ្មែរ
kor ko korean 한국어
lat la latin
lav lv latvian lvs latviešu
lit lt lithuanian lietuvių
mal ml malayalam മലയാളം
mar mr marathi मराठी
mkd mk macedonian mac македонски
mya my burmese bur myanmar မြန်မာ
nep ne nepali npi nepalese नेपाली
nld nl dutch dut flemish nederlands
nob nb norwegian no nor bokmal bokmål norsk
ori or odia ory oriya ଓଡ଼ିଆ
pan pa punjabi panjabi ਪੰਜਾਬੀ
pes fa persian fas per farsi فارسی
pol pl polish polski
por pt portuguese português portugues
ron ro romanian rum mo moldovan moldavian română
rus ru russian русский
sin si sinhala sinhalese සිංහල
slk sk slovak slo slovenčina
slv sl slovenian slovene slovenščina
sna sn shona
spa es spanish castilian español espanol
srp sr serbian српски
swe sv swedish svenska
tam ta tamil தமிழ்
tel te telugu తెలుగు
tgl tl tagalog fil filipino
tha th thai ไทย
tuk tk turkmen
tur tr turkish türkçe
ukr uk ukrainian українська
urd ur urdu اردو
uzb uz uzbek uzn
vie vi vietnamese
yid yi yiddish ydd ייִדיש
zul zu zulu isizulu
"""
_ROWS = [row.split() for row in _TABLE.strip().splitlines()]
_CODES = {spelling: row[0] for row in _ROWS for spelling in row}
NAMES = {row[0]: row[2] for row in _ROWS}

# `pt-BR`, `zh-Hant-TW`, `en_US.UTF-8`
_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]{2,8})+(?:\.[\w-]+)?")
# Country codes that are often taken for the language's.
_MISTAKES = {"jp": "jpn", "cn": "cmn", "kr": "kor", "gr": "ell", "cz": "ces", "dk": "dan"}
_MISTAKES |= {"se": "swe", "ua": "ukr", "vn": "vie", "br": "por", "ir": "pes", "il": "heb"}


def parse_language(word: str) -> str:
    """The ISO 639-3 code."""
    name = word.strip().lower()
    tag = _TAG.fullmatch(name)
    if code := _CODES.get(tag[1] if tag else name):
        return code
    near = " or ".join(f"{NAMES[code]} ({code})" for code in _near(name))
    if near:
        raise ValueError(f"unknown language {word.strip()!r}; did you mean {near}?")
    known = ", ".join(sorted(NAMES.values()))
    raise ValueError(f"unknown language {word.strip()!r}; the detector knows {known}")


def _near(name: str) -> list[str]:
    from difflib import get_close_matches

    if name in _MISTAKES:
        return [_MISTAKES[name]]
    parts = [part for part in re.split(r"[\s()_-]+", name) if len(part) > 3 and part in _CODES]
    longer = [known for known in _CODES if len(name) > 2 and known.startswith(name)]
    close = get_close_matches(name, _CODES, cutoff=0.7 if len(name) > 3 else 0.6)
    return list(dict.fromkeys(_CODES[known] for known in parts + longer + close))[:3]
