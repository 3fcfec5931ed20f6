"""Reads the words in a picture with Tesseract, which runs as a process for each page."""

import os
import subprocess
from functools import cache

from sitecomb.common import limits
from sitecomb.common.units import show_duration
from sitecomb.config.languages import NAMES
from sitecomb.documents import deadline
from sitecomb.documents.gaps import UnreadableError, quoted

_PROGRAM = "tesseract"
# Tesseract's models, where their names are not the languages' codes.
_MODELS = {"cmn": ("chi_sim", "chi_tra"), "nob": ("nor",), "pes": ("fas",), "tgl": ("fil", "tgl")}


def models_for(languages: tuple[str, ...]) -> str:
    """Return Tesseract's name for these languages. A ValueError says what is not installed."""
    models = []
    for code in languages:
        names = _MODELS.get(code, (code,))
        if not (found := [name for name in names if name in _installed()]):
            package = f"tesseract-ocr-{names[0].replace('_', '-')}"
            raise ValueError(
                f"Tesseract has no data for {NAMES[code].title()}; install {names[0]}.traineddata "
                f"({package} on Debian), or choose another with --language"
            )
        models += found
    return "+".join(models)


def recognise_words(picture: bytes, models: str, *, dpi: int = 0, pages: int = 1) -> str:
    """Return what Tesseract reads.

    The bytes must start as a picture does, since it takes any others for a list of files to open.
    """
    # Mode 1 also turns a page that was scanned sideways or upside down.
    command = [_PROGRAM, "stdin", "stdout", "-l", models, "--psm", "1"]
    command += ["--dpi", str(dpi)] if dpi else []
    # Its threads cost more than they gain, and each parser process runs a Tesseract of its own.
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    seconds = limits.OCR_SECONDS * pages
    try:
        with deadline.paused(seconds):
            done = subprocess.run(
                command, input=picture, capture_output=True, env=environment, timeout=seconds
            )
    except subprocess.TimeoutExpired:
        raise UnreadableError(f"OCR did not end within {show_duration(seconds)}") from None
    except OSError as error:
        raise UnreadableError(f"Tesseract could not be run ({error.strerror})") from None
    complaints = done.stderr.decode(errors="replace").splitlines()
    # It ends well even when it could not decode a TIFF.
    unread = [line for line in complaints if line.startswith("Error in pixRead")]
    if done.returncode or (unread and not done.stdout.strip()):
        detail = next(iter(unread + complaints), f"exit code {done.returncode}")
        raise UnreadableError(f"OCR failed ({quoted(detail)})")
    return done.stdout.decode(errors="replace").replace("\r\n", "\n")


@cache
def _installed() -> frozenset[str]:
    try:
        done = subprocess.run(
            [_PROGRAM, "--list-langs"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=limits.OCR_SECONDS,
        )
    except FileNotFoundError:
        raise ValueError(
            "it needs the program tesseract, which is not on PATH; install Tesseract "
            "(tesseract-ocr on Debian, tesseract in Homebrew)"
        ) from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ValueError(f"Tesseract could not be run ({error})") from None
    if done.returncode:
        raise ValueError(
            f"Tesseract does not work ({quoted(done.stderr.decode(errors='replace'))})"
        )
    return frozenset(done.stdout.decode(errors="replace").split())
