"""Results, for a terminal."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from mobile_vla.data.audit.inspection import Audit
    from mobile_vla.evaluation.closed_loop import SuiteSummary
    from mobile_vla.evaluation.offline import OfflineSummary
    from mobile_vla.evaluation.trials import TrialsSummary

_NAMES_SHOWN = 3


def _print_table(headers: list[str], rows: list[list[str]]) -> None:
    from tabulate import tabulate

    typer.echo(tabulate(rows, headers, disable_numparse=True, colalign=["left"] + ["right"] * (len(headers) - 1)))


def _print_scores(summary: "SuiteSummary | TrialsSummary") -> None:
    rows = [
        [
            name,
            str(score.episodes),
            f"{score.success_rate:.1%}",
            "{:.1%} to {:.1%}".format(*score.success_interval),
            "" if score.spl is None else f"{score.spl:.2f}",
            f"{score.collision_rate:.1%}",
        ]
        for name, score in summary.rows().items()
    ]
    _print_table(["", "episodes", "success", "95% interval", "SPL", "collisions"], rows)
    typer.echo("Endings: " + ", ".join(f"{count} {ending}" for ending, count in summary.endings.items()) + ".")


def print_trials(summary: "TrialsSummary") -> None:
    _print_scores(summary)
    if summary.unmarked:
        typer.echo(f"Left out for want of a verdict: {', '.join(summary.unmarked)}.")


def print_suite(summary: "SuiteSummary") -> None:
    typer.echo(f"{summary.suite}, on the {summary.robot} base, seed {summary.seed}, with {', '.join(summary.kinds)}")
    _print_scores(summary)
    if summary.rival:
        low, high = (100 * end for end in summary.rival.lead_interval)
        typer.echo(f"Lead over the rival: {100 * summary.rival.lead:+.1f} points ({low:+.1f} to {high:+.1f}, paired).")


def print_offline(summary: "OfflineSummary") -> None:
    typer.echo(f"{summary.frames} frames of {summary.episodes} episodes: {summary.evaluated_on}")
    rows = [
        [
            name,
            f"{match.perfect_match:.1%}",
            f"{match.directional_agreement:.1%}",
            *(f"{e:.3f}" for e in match.rmse.values()),
        ]
        for name, match in summary.rows().items()
    ]
    _print_table(["", "perfect match", "direction", "RMSE x", "RMSE y", "RMSE yaw"], rows)
    typer.echo(summary.sensitivity)


def print_audit(audit: "Audit") -> None:
    typer.echo(
        f"Episodes: {audit.episodes}. Frames: {audit.frames}. Instructions: {audit.instructions}. "
        f"Rate: {audit.rate_hz:.3g} Hz. Units: {' and '.join(audit.units)}."
    )
    for finding in audit.findings:
        typer.echo(f"\n{finding.severity.capitalize()}: {finding.message}\n  {finding.advice}")
        if finding.episodes:
            more = len(finding.episodes) - _NAMES_SHOWN
            typer.echo("  " + ", ".join(finding.episodes[:_NAMES_SHOWN]) + (f", and {more} more" if more > 0 else ""))
    if not audit.findings:
        typer.echo("No findings.")
