"""One host's requests over time against the pace that it was allowed, as inline SVG.

The plot stretches to any width. Its labels are placed by percentages, so they keep their size.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.cli.inspection.markup import Markup, tag
from sitecomb.store.queries import StateQueries, Stretch
from sitecomb.store.run_log import History
from sitecomb.units import show_count, show_duration

_MOST_BARS, _FEWEST_BARS = 120, 12
_BAR_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600)
_HEIGHT = 100


class Traffic(NamedTuple):
    host: str
    seconds: int  # that one bar stands for
    bars: int
    stretches: list[Stretch]

    @classmethod
    def of(cls, queries: StateQueries, host: str, history: History) -> "Traffic":
        # A bar too brief for two requests would tower over a slow pace that was in fact kept.
        pace = queries.fastest_pace(host)
        least = max(history.seconds / _MOST_BARS, round(2 / pace, 6) if pace else 0)
        seconds = next((n for n in _BAR_SECONDS if n >= least), math.ceil(least / 3_600) * 3_600)
        bars = max(_FEWEST_BARS, int(history.seconds / seconds) + 1)
        return cls(host, seconds, bars, queries.traffic(host, seconds))

    @property
    def is_paced(self) -> bool:
        return any(stretch.allowed_rate for stretch in self.stretches)


def chart(traffic: Traffic, restarts: list[float]) -> Markup:
    busiest = max(stretch.requests for stretch in traffic.stretches) / traffic.seconds
    fastest = max(stretch.allowed_rate or 0 for stretch in traffic.stretches)
    # A pace far above all that was sent would flatten the bars.
    top = _round_up(1.05 * max(busiest, min(fastest, 10 * busiest)))
    plot = tag(
        "svg",
        (tag("path", d=f"M0 {y}H{traffic.bars}", class_="grid") for y in (0, 50, _HEIGHT)),
        _bars(traffic, top),
        (tag("path", d=f"M{s / traffic.seconds:.2f} 0V100", class_="restart") for s in restarts),
        tag("path", d=_pace_line(traffic, top), class_="pace") if traffic.is_paced else None,
        viewBox=f"0 0 {traffic.bars} {_HEIGHT}",
        preserveAspectRatio="none",
    )
    rates = (
        tag("text", f"{top * share:,g}", x=-8, y=f"{1 - share:.0%}", dy=4, text_anchor="end")
        for share in (0, 0.5, 1)
    )
    label = f"Requests a second to {traffic.host}; at most {busiest:,.3g}"
    drawing = tag("svg", plot, rates, _times(traffic), role="img", aria_label=label)
    return tag("div", drawing, class_="chart")


def _bars(traffic: Traffic, top: float) -> Iterator[Markup]:
    scale = _HEIGHT / top / traffic.seconds
    for number, requests, refusals, _ in traffic.stretches:
        when = show_duration(number * traffic.seconds)
        tip = tag("title", f"At {when}: {show_count(requests, 'request')}, {refusals:,} refused")
        place = {"x": f"{number}.1", "width": 0.8, "y": f"{_HEIGHT - requests * scale:.2f}"}
        yield tag("rect", tip, height=f"{requests * scale:.2f}", class_="sent", **place)
        if refusals:
            height = min(max(refusals * scale, 2), requests * scale)
            yield tag("rect", tip, height=f"{height:.2f}", class_="refused", **place)


def _pace_line(traffic: Traffic, top: float) -> str:
    """It holds its level through silences, and breaks where there was no limit."""
    steps, is_drawing = [], False
    for number, _, _, rate in traffic.stretches:
        if rate:
            y = f"{_HEIGHT * max(0, 1 - rate / top):.2f}"
            steps.append((f"H{number}V{y}" if is_drawing else f"M{number} {y}") + f"H{number + 1}")
        is_drawing = bool(rate)
    return "".join(steps)


def _times(traffic: Traffic) -> Iterator[Markup]:
    span = traffic.bars * traffic.seconds
    step = next((n for n in _BAR_SECONDS if n >= span / 5), math.ceil(span / 18_000) * 3_600)
    for moment in range(0, math.ceil(span * 0.95), step):
        label = show_duration(moment).removesuffix(" 0 min")
        yield tag("text", label, x=f"{moment / span:.2%}", y="100%", dy=18, text_anchor="middle")


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * unit >= value)
