"""Lays out the chart of one host's requests over time against the pace that it was allowed."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.common.units import show_duration
from sitecomb.inspect.report import Traffic, round_seconds

_FEWEST_BARS = 12
_HEIGHT = 100


class Bar(NamedTuple):
    """Shows one interval."""

    number: int
    when: str
    requests: int
    refusals: int
    height: float
    refused_height: float


class Chart:
    """Holds the shapes of a plot that is 100 high, and one unit wide for each interval."""

    def __init__(self, traffic: Traffic, seconds: float, restarts: list[float]) -> None:
        """`seconds` is the time that the whole crawl took."""
        step, intervals = traffic.seconds, traffic.intervals
        self.host, self.averaged_over = traffic.host, _label(step) if step > 1 else None
        self.width = max(_FEWEST_BARS, int(seconds / step) + 1)
        self.busiest = max(interval.requests for interval in intervals) / step
        fastest = max(interval.allowed_rate or 0 for interval in intervals)
        # A pace far above all that was sent would flatten the bars.
        self.top = _round_up(1.05 * max(self.busiest, min(fastest, 10 * self.busiest)))
        self.bars = list(_bars(traffic, self.top))
        self.pace = list(_pace_line(traffic, self.top))
        self.restarts = [moment / step for moment in restarts]
        span = self.width * step
        moments = range(0, math.ceil(span * 0.95), round_seconds(span / 5))
        self.times = [(moment / span, _label(moment)) for moment in moments]


def _bars(traffic: Traffic, top: float) -> Iterator[Bar]:
    scale = _HEIGHT / top / traffic.seconds
    for number, requests, refusals, _ in traffic.intervals:
        refused = min(max(refusals * scale, 2), requests * scale) if refusals else 0
        when = show_duration(number * traffic.seconds)
        yield Bar(number, when, requests, refusals, requests * scale, refused)


def _pace_line(traffic: Traffic, top: float) -> Iterator[str]:
    """Yield an SVG path that holds its level through silences, and breaks where no limit held."""
    is_drawing = False
    for number, _, _, rate in traffic.intervals:
        if rate:
            y = f"{_HEIGHT * max(0, 1 - rate / top):.2f}"
            yield (f"H{number}V{y}" if is_drawing else f"M{number} {y}") + f"H{number + 1}"
        is_drawing = bool(rate)


def _label(seconds: int) -> str:
    return show_duration(seconds).removesuffix(" 0 min")


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * unit >= value)
