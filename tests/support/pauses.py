"""The command with short pauses, for tests that meet failures but are not about waiting."""

from tests.support.command import patched

IMPATIENT = patched("""
from sitecomb.net import health, pacing, throttle
pacing._LONGEST_BACKOFF, health._PATIENCE = 0.05, 0.2
throttle._SLOWEST = dict.fromkeys(throttle._SLOWEST, 50)""")
