"""Formats a report as one HTML page that needs nothing else, runs nothing and requests nothing."""

from functools import partial

from markupsafe import Markup, escape

from sitecomb.cli.inspection import changes, text
from sitecomb.cli.inspection.chart import Chart
from sitecomb.cli.inspection.masking import Masker
from sitecomb.common import limits, urls
from sitecomb.common.model import Reason
from sitecomb.common.units import show_count
from sitecomb.inspect.report import Report
from sitecomb.inspect.sizes import Total
from sitecomb.templates.environment import decoded, environment

_LONGEST_TEXT = 400
_LONGEST_LABEL = 140
_LONGEST_LINK = 2_000


def page_of(report: Report) -> str:
    """Return the whole page."""
    status, mask = report.status, Masker()
    home = urls.origin(status.seeds[0]) if status.seeds else ""
    first = decoded(status.seeds[0].partition("?")[0]) if status.seeds else "//a site"
    others = f" and {show_count(status.seed_count - 1, 'other seed')}" * (status.seed_count > 1)
    jinja = environment("report", lambda each: _shortened(mask(each), _LONGEST_TEXT))
    jinja.globals["shown_url"] = partial(_shown_url, mask, home)
    jinja.filters |= {
        "phrase": lambda reason: Reason[reason.upper()].phrase,
        "sizes": changes.sizes,
        "summary": changes.summary,
    }
    return jinja.get_template("report.html").render(
        report=report,
        subject=first.partition("//")[2].rstrip("/") + others,
        headline=text.headline(status),
        time_taken=text.time_taken(status),
        charts=[Chart(each, status.seconds, report.restarts) for each in report.traffic],
        folders=_by_path(report.sizes.folders),
        host_columns=text.HOST_COLUMNS,
        host_rows=list(map(text.host_cells, status.hosts[: limits.REPORTED_ROWS])),
    )


def _shown_url(mask: Masker, home: str, url: str, is_whole: bool) -> tuple[str, Markup | None]:
    """Return a URL's label, which is only its path on the origin `home`, and its link if any."""
    masked = mask(url)
    is_at_home = home and not is_whole and url.startswith(home + "/")
    label = _shortened(decoded(masked.removeprefix(home) if is_at_home else masked), _LONGEST_LABEL)
    is_linked = masked == url and len(url) <= _LONGEST_LINK and urls.is_web(url)
    return label, escape(url) if is_linked else None


def _by_path(folders: list[Total]) -> list[Total]:
    """Name the folders as people read them, and without their site if all are on one."""
    site = "/".join(folders[0].name.split("/")[:3]) if folders else ""
    site *= all(total.name.startswith(site + "/") for total in folders)
    return [total._replace(name=decoded(total.name.removeprefix(site))) for total in folders]


def _shortened(words: str, most: int) -> str:
    return words if len(words) <= most else f"{words[: most * 2 // 3]}…{words[-most // 3 :]}"
