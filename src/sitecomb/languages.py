def parse_language(word: str) -> str:
    """The ISO 639-3 code."""
    return word
