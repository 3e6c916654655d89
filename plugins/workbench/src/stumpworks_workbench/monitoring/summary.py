"""A monitor's findings in words, and for JSON."""

import textwrap
from dataclasses import asdict
from typing import Any

import click

from stumpworks.toolkit import format_premise
from stumpworks_conformal import Finding, Monitor
from stumpworks_workbench.commands.printing import print_table

_WIDTH, _MOST_ALARMS = 100, 20
_MEASURES = {
    "missing": "missing values in",
    "outside range": "values outside the calibrated range of",
    "new levels": "new levels in",
    "above median": "values above the median of",
}


def name_finding(finding: Finding) -> str:
    """Name the measure and its subject."""
    link = "in" if finding.kind.startswith("rate") else "of"
    text = f"{_MEASURES.get(finding.kind, f'{finding.kind} {link}')} {finding.subject}"
    return text[0].upper() + text[1:]


def word_verdict(monitor: Monitor) -> str:
    """Say in a sentence or two what was found."""
    alarms = [finding for finding in monitor.findings if finding.alarm]
    rows = f"{monitor.n_rows:,} rows, {monitor.n_labelled:,} of them labelled"
    if monitor.n_labelled > monitor.n_rows:
        rows = f"{monitor.n_labelled:,} labelled rows"
    if not alarms:
        return f"No alarm after {rows}."
    if any(f.is_promise and (f.rules or not f.kind.startswith("rate")) for f in alarms):
        return f"ALARM after {rows}: a promise has lapsed. Calibrate or fit again on recent rows."
    return f"ALARM after {rows}: the rows have shifted, so the promises may no longer hold."


def word_alarm(finding: Finding, clock: str | None) -> str:
    """Say what a check has found, and when."""
    drift, expected = finding.drift, ""
    assert drift is not None
    raised, start, end = (f"run {time}" if clock == "run" else time for time in drift[:3])
    when = (
        f"{'in' if clock == 'run' else 'at'} {start}" if start == end else f"from {start} to {end}"
    )
    if finding.expected not in (None, finding.low, finding.high):
        expected = f" ({finding.expected:.1%} in calibration)"
    raised = "" if start == end else f" The alarm dates from {raised}."
    return (
        f"{name_finding(finding)}: {drift.observed:.1%} of {drift.n:,} rows {when}; it should be "
        f"{finding.limits}{expected}.{raised}"
    )


def rule_table(monitor: Monitor) -> list[dict[str, Any]]:
    """Return each rule's premise, and its findings of share, coverage and rate."""
    rows: dict[int, Any] = {
        rule.leaf: {"leaf": rule.leaf, "rule": format_premise(rule), "alarms": []}
        | dict.fromkeys(("share", "coverage", "rate"))
        for rule in monitor.rules
    }
    for finding in monitor.findings:
        for leaf in finding.rules:
            rows[leaf][kind := finding.kind.split()[0]] = finding
            rows[leaf]["alarms"] += [kind] * finding.alarm
    return list(rows.values())


def broken_among(rules: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the rows of `rule_table` whose coverage or rate has raised an alarm."""
    return [row for row in rules if set(row["alarms"]) - {"share"}]


def summarise(monitor: Monitor) -> dict[str, Any]:
    """Return all that was found, for JSON."""
    findings, history, rules = monitor.findings, monitor.history(), rule_table(monitor)
    checks = [
        asdict(finding)
        | {"alarm": finding.alarm, "drift": finding.drift and finding.drift._asdict()}
        for finding in findings
    ]
    for check, events, trials in zip(checks, history.events.T, history.trials.T, strict=True):
        check["by_period"] = {"events": events.tolist(), "n": trials.tolist()}
    for row in rules:
        row["expected_share"] = row["share"].expected
        row |= {kind: row[kind] and row[kind].observed for kind in ("share", "coverage", "rate")}
    return {
        "alarm": monitor.alarm,
        "verdict": word_verdict(monitor),
        "alarms": [word_alarm(f, monitor.clock) for f in findings if f.alarm],
        "broken_rules": monitor.broken_rules,
        "rows": monitor.n_rows,
        "labelled_rows": monitor.n_labelled,
        "runs": monitor.n_runs,
        "false_alarm_rate": monitor.false_alarm_rate,
        "psi": monitor.psi,
        "rules": rules,
        "periods": history.periods,
        "psi_by_period": monitor.psi_by_period(),
        "checks": checks,
        "not_watched": monitor.not_watched,
    }


def print_summary(monitor: Monitor) -> None:
    """Print the verdict, the alarms, the promises and the rules."""
    findings = monitor.findings
    click.echo(textwrap.fill(word_verdict(monitor), _WIDTH))
    alarms = [word_alarm(finding, monitor.clock) for finding in findings if finding.alarm]
    if more := len(alarms[_MOST_ALARMS:]):
        alarms[_MOST_ALARMS:] = [f"{more} more, which --json and --report give."]
    _print_list(alarms)
    if broken := broken_among(rules := rule_table(monitor)):
        click.echo("\nThe rules that broke:")
        click.echo("\n".join(f"  rule {row['leaf']}: {row['rule']}" for row in broken))
    if promises := [f for f in findings if f.is_promise and not f.rules and f.n]:
        click.echo("\nThe outcomes, over all rows so far:")
        lines = [(name_finding(f), f"{f.n:,}", _observed(f), f.limits) for f in promises]
        print_table(["", "rows", "observed", "should be"], lines)
    if rules:
        *earlier, latest = (index for index in monitor.psi_by_period() if index is not None)
        lately = f" ({latest:.3f} in the latest period)" * bool(earlier)
        click.echo(f"\nThe rules, with a population stability index of {monitor.psi:.3f}{lately}:")
        kinds = [k for k in ("share", "coverage", "rate") if any(r[k] and r[k].n for r in rules)]
        cells = [[r["leaf"], *(_against(r[kind]) for kind in kinds), r["rule"]] for r in rules]
        print_table(["rule", *(f"{kind} (expected)" for kind in kinds), ""], cells)
    click.echo(
        f"\n{len(findings)} checks. Without drift, the chance that any ever raises an alarm (!) is "
        f"at most {100 * monitor.false_alarm_rate:g}%."
    )
    if monitor.not_watched:
        click.echo("\nNot watched:")
        _print_list(monitor.not_watched)


def _print_list(items: list[str]) -> None:
    for item in items:
        click.echo(textwrap.fill(item, _WIDTH, initial_indent="  - ", subsequent_indent="    "))


def _observed(finding: Finding) -> str:
    return "-" if finding.observed is None else f"{finding.observed:.1%}" + " !" * finding.alarm


def _against(finding: Finding | None) -> str:
    if finding is None:
        return "-"
    return _observed(finding) + ("" if finding.expected is None else f" ({finding.expected:.1%})")
