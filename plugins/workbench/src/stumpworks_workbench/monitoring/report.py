"""The monitor's HTML page. The template escapes all text."""

from collections.abc import Sequence

import numpy as np

from stumpworks_conformal import Monitor
from stumpworks_workbench.monitoring.chart import psi_svg, rate_svg
from stumpworks_workbench.monitoring.summary import (
    broken_among,
    name_finding,
    rule_table,
    word_alarm,
    word_verdict,
)
from stumpworks_workbench.pages.templates import Picture, fill_template

_MOST_PICTURES = 24


def monitor_report(
    monitor: Monitor, *, title: str = "Monitoring", notes: Sequence[str] = ()
) -> str:
    """Return one HTML page of a monitor's findings over time. Save it as UTF-8.

    Parameters
    ----------
    monitor : stumpworks_conformal.Monitor
        It has had some rows.
    title : str
        The heading.
    notes : sequence of str
        Remarks on the data, for the foot of the page.
    """
    findings, history, rules = monitor.findings, monitor.history(), rule_table(monitor)
    if not history.periods:
        raise ValueError("The monitor has had no rows yet. Call update first.")
    periods = [f"run {name}" if monitor.clock == "run" else name for name in history.periods]
    premises: dict[tuple[int, ...], str] = {(row["leaf"],): f"If {row['rule']}. " for row in rules}
    pictures: dict[bool, list[Picture]] = {True: [], False: []}
    for at, finding in sorted(enumerate(findings), key=lambda pair: not pair[1].alarm):
        is_main = finding.is_promise and not finding.rules and finding.n
        if (finding.alarm or is_main) and len(pictures[finding.is_promise]) < _MOST_PICTURES:
            span = np.zeros(len(periods), bool)
            caption = (
                f"{finding.observed:.1%} of {finding.n:,} rows; it should be {finding.limits}."
            )
            if drift := finding.drift:
                span[history.period_of(drift.start) : history.period_of(drift.end) + 1] = True
                caption = word_alarm(finding, monitor.clock).removeprefix(
                    f"{name_finding(finding)}: "
                )
            svg = rate_svg(finding, periods, history.events[:, at], history.trials[:, at], span)
            caption = premises.get(finding.rules, "") + caption
            pictures[finding.is_promise].append(Picture(name_finding(finding), caption, svg))
    if rules:
        caption = f"Of the rules' shares; {monitor.psi:.3f} over all rows. Few rows make it larger."
        svg = psi_svg(periods, monitor.psi_by_period())
        pictures[False].insert(0, Picture("Population stability index", caption, svg))
    return fill_template(
        "monitoring/page.html",
        {"named": name_finding},
        title=title,
        monitor=monitor,
        verdict=word_verdict(monitor),
        broken=broken_among(rules),
        findings=findings,
        pictures=pictures,
        rules=rules,
        notes=notes,
    )
