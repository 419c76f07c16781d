"""Results, for a terminal."""

from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from mobile_vla.data.audit.inspection import Audit
    from mobile_vla.evaluation.closed_loop import SuiteSummary
    from mobile_vla.evaluation.offline import OfflineSummary
    from mobile_vla.evaluation.robustness import Sweep
    from mobile_vla.evaluation.speed.benchmark import Benchmark, Standing
    from mobile_vla.evaluation.speed.timing import Latency
    from mobile_vla.evaluation.trials import TrialsSummary
    from mobile_vla.locomotion.trials import GaitSummary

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


def print_sweep(sweep: "Sweep") -> None:
    typer.echo()
    rows = [["none", "", f"{sweep.success_rate:.1%}", "", f"{sweep.collision_rate:.1%}"]]
    for each in sweep.levels:
        points = "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * x for x in (each.lead, *each.lead_interval)))
        rows.append(
            [
                each.factor,
                f"{each.level:g} {each.unit}",
                f"{each.success_rate:.1%}",
                points,
                f"{each.collision_rate:.1%}",
            ]
        )
    _print_table(["change", "", f"success, of {sweep.episodes}", "points lost, paired", "collisions"], rows)


def print_suite(summary: "SuiteSummary") -> None:
    name = ", ".join(filter(None, [summary.suite, summary.language, summary.look]))
    details = [", ".join(summary.kinds), str(summary.rigging), "absent goals" if summary.absent else ""]
    typer.echo(f"{name}, on the {summary.robot} base, seed {summary.seed}, with {'; '.join(filter(None, details))}")
    _print_scores(summary)
    if summary.causes:
        typer.echo("Causes of failure: " + ", ".join(f"{n} {cause}" for cause, n in summary.causes.items()) + ".")
    if summary.ndtw is not None:
        typer.echo(
            f"NE {summary.navigation_error_m:.2f} m, OS {summary.oracle_success_rate:.1%}, nDTW {summary.ndtw:.2f}."
        )
    if summary.rival:
        low, high = (100 * end for end in summary.rival.lead_interval)
        typer.echo(f"Lead over the rival: {100 * summary.rival.lead:+.1f} points ({low:+.1f} to {high:+.1f}, paired).")


def print_offline(summary: "OfflineSummary", before: "OfflineSummary | None" = None) -> None:
    matches = summary.rows()
    if before:
        matches = {"before": before, "after": matches.pop("policy"), **matches}
    typer.echo(f"{summary.frames} frames of {summary.episodes} episodes: {summary.evaluated_on}")
    rows = [
        [
            name,
            f"{match.perfect_match:.1%}",
            f"{match.directional_agreement:.1%}",
            *(f"{e:.3f}" for e in match.rmse.values()),
        ]
        for name, match in matches.items()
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


def print_gait(summary: "GaitSummary") -> None:
    sight = "with the height map" if summary.seeing else "blind"
    typer.echo(f"A gait trained for {summary.training_steps:,} steps, {sight}, seed {summary.seed}")
    rows = [
        [
            each.terrain,
            f"{each.speed_error:.3f}",
            f"{each.yaw_error:.3f}",
            f"{each.falls} of {each.runs}",
            str(each.collisions),
            f"{each.metres:.0f}",
            f"{each.mishaps_per_metre:.3f}",
            f"{each.stumbles_per_metre:.2f}",
        ]
        for each in summary.terrains
    ]
    headers = ["", "error m/s", "error rad/s", "falls", "collisions", "metres", "both a metre", "stumbles a metre"]
    _print_table(headers, rows)


def print_benchmark(result: "Benchmark") -> None:
    def pair(latency: "Latency") -> str:
        return f"{latency.median_ms:.2f} / {latency.p99_ms:.2f}"

    def describe(each: "Standing") -> dict[str, str]:
        lines = {"runs on": each.device, "precision": each.precision, "step, ms (median / 99%)": pair(each.step)}
        lines |= {f"- {name}": pair(latency) for name, latency in each.stages.items()}
        if each.early and each.late:
            lines["first and last 100 steps, ms"] = f"{each.early.median_ms:.2f}, {each.late.median_ms:.2f}"
        lines |= {
            "new instruction, ms": f"{each.instruction_ms:.0f}",
            "load, s": f"{each.load_s:.1f}",
            "peak memory, MB": f"{each.peak_memory_mb:.0f}",
            f"growth in {each.steps:,} steps, MB": f"{each.memory_growth_mb:.1f}",
            "GFLOP a step": f"{each.step_gflop:.2f}",
        }
        if each.share_of_matrix_rate:
            lines["share of the matrix rate"] = f"{each.share_of_matrix_rate:.0%}"
        if each.times_stock_frame and each.times_stock_window:
            lines["times as fast as a stock frame"] = f"{each.times_stock_frame:.1f}"
            lines["times as fast as a stock window"] = f"{each.times_stock_window:.0f}"
        return lines

    columns = [describe(each) for each in result.policies]
    rows = [[name, *(column.get(name, "") for column in columns)] for name in max(columns, key=len)]
    _print_table(["", *(each.policy for each in result.policies)], rows)
    if rates := [f"{rate:.0f} in {precision}" for precision, rate in result.matrix_gflops.items()]:
        typer.echo(f"The matrix rate of {result.cores} cores, in GFLOP/s: {', '.join(rates)}.")
    if stock := result.stock:
        typer.echo(
            f"Stock Kosmos-2 in fp32 on the CPU: {stock.frame_ms:.0f} ms for a frame, "
            f"{stock.window_ms:.0f} ms for a window of 12, {stock.peak_memory_mb:.0f} MB."
        )
