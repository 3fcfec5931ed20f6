"""Draws one host's requests over time against the pace that it was allowed, as inline SVG.

The plot intervals to any width. Its labels are placed by percentages, so they keep their size.
"""

import math
from collections.abc import Iterator

from sitecomb.cli.inspection.markup import Markup, tag
from sitecomb.common.units import show_count, show_duration
from sitecomb.inspect.report import Traffic, round_seconds

_FEWEST_BARS = 12
_HEIGHT = 100


def chart(traffic: Traffic, seconds: float, restarts: list[float]) -> Markup:
    """Return the figure, with its caption, for a crawl that took `seconds`."""
    bars = max(_FEWEST_BARS, int(seconds / traffic.seconds) + 1)
    busiest = max(interval.requests for interval in traffic.intervals) / traffic.seconds
    fastest = max(interval.allowed_rate or 0 for interval in traffic.intervals)
    # A pace far above all that was sent would flatten the bars.
    top = _round_up(1.05 * max(busiest, min(fastest, 10 * busiest)))
    plot = tag(
        "svg",
        (tag("path", d=f"M0 {y}H{bars}", class_="grid") for y in (0, 50, _HEIGHT)),
        _bars(traffic, top),
        (tag("path", d=f"M{s / traffic.seconds:.2f} 0V100", class_="restart") for s in restarts),
        tag("path", d=_pace_line(traffic, top), class_="pace") if fastest else None,
        viewBox=f"0 0 {bars} {_HEIGHT}",
        preserveAspectRatio="none",
    )
    rates = (
        tag("text", f"{top * share:,g}", x=-8, y=f"{1 - share:.0%}", dy=4, text_anchor="end")
        for share in (0, 0.5, 1)
    )
    label = f"Requests a second to {traffic.host}; at most {busiest:,.3g}"
    drawing = tag("svg", plot, rates, _times(bars * traffic.seconds), role="img", aria_label=label)
    step = show_duration(traffic.seconds).removesuffix(" 0 min")
    keys = {
        "sent": "requests a second" + f", averaged over {step}" * (traffic.seconds > 1),
        "refused": "refused" * any(interval.refusals for interval in traffic.intervals),
        "pace": "allowed pace" * bool(fastest),
        "restart": "resumed" * bool(restarts),
    }
    legend = [tag("span", text, class_=f"key {key}") for key, text in keys.items() if text]
    unpaced = None if fastest else tag("span", "no limit on the pace")
    caption = tag("figcaption", tag("b", traffic.host), legend, unpaced)
    return tag("figure", caption, tag("div", drawing, class_="chart"))


def _bars(traffic: Traffic, top: float) -> Iterator[Markup]:
    scale = _HEIGHT / top / traffic.seconds
    for number, requests, refusals, _ in traffic.intervals:
        when = show_duration(number * traffic.seconds)
        tip = tag("title", f"At {when}: {show_count(requests, 'request')}, {refusals:,} refused")
        place = {"x": f"{number}.1", "width": 0.8, "y": f"{_HEIGHT - requests * scale:.2f}"}
        yield tag("rect", tip, height=f"{requests * scale:.2f}", class_="sent", **place)
        if refusals:
            height = min(max(refusals * scale, 2), requests * scale)
            yield tag("rect", tip, height=f"{height:.2f}", class_="refused", **place)


def _pace_line(traffic: Traffic, top: float) -> str:
    """Return a path that holds its level through silences, and breaks where there was no limit."""
    steps, is_drawing = [], False
    for number, _, _, rate in traffic.intervals:
        if rate:
            y = f"{_HEIGHT * max(0, 1 - rate / top):.2f}"
            steps.append((f"H{number}V{y}" if is_drawing else f"M{number} {y}") + f"H{number + 1}")
        is_drawing = bool(rate)
    return "".join(steps)


def _times(span: int) -> Iterator[Markup]:
    for moment in range(0, math.ceil(span * 0.95), round_seconds(span / 5)):
        label = show_duration(moment).removesuffix(" 0 min")
        yield tag("text", label, x=f"{moment / span:.2%}", y="100%", dy=18, text_anchor="middle")


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * unit >= value)
