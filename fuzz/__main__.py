"""python -m fuzz HARNESS [libFuzzer's options]"""

import sys
from importlib import import_module
from pathlib import Path

import atheris

from fuzz import HARNESSES


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in HARNESSES:
        sys.exit(f"usage: {__doc__}\nharnesses: {', '.join(HARNESSES)}")
    name, *options = sys.argv[1:]
    with atheris.instrument_imports(include=["sitecomb"]):
        harness = import_module(f"fuzz.{name}")
    work = Path(__file__).parent / ".work" / name
    (corpus := work / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate([*harness.SEEDS, *harness.FOUND]):
        (corpus / f"seed-{number}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in harness.WORDS)
    (work / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    defaults = [f"-dict={work}/words", f"-artifact_prefix={work}/", "-timeout=5", "-max_len=4096"]
    atheris.Setup([sys.argv[0], *defaults, *options, str(corpus)], harness.check)
    atheris.Fuzz()


main()
