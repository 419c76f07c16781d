"""A sweep: the same episodes again, with one thing at a time made worse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mobile_vla.core.errors import InputError, choose
from mobile_vla.core.files import staged
from mobile_vla.core.progress import say
from mobile_vla.evaluation.closed_loop import Comparison, SuiteResult, SuiteSummary
from mobile_vla.sim.base import MOVES_SIDEWAYS
from mobile_vla.sim.hardships import FACTORS
from mobile_vla.sim.world import World

_COLUMNS = 4


@dataclass(frozen=True)
class Level(Comparison):
    """Its `lead` is what the hardship costs."""

    factor: str
    level: float
    unit: str


@dataclass(frozen=True)
class Sweep(SuiteSummary):
    levels: list[Level]


def factors_named(names: str, robot: str, in_meshes: bool = False) -> list[str]:
    """From "all", or from names with commas."""
    chosen = list(dict.fromkeys(name.strip() for name in names.split(",")))
    for name in chosen:
        choose("hardship", name, dict.fromkeys(["all", *FACTORS]))
    possible = [name for name in FACTORS if name != "height" or robot in MOVES_SIDEWAYS]
    if "height" in chosen and "height" not in possible:
        raise InputError("A legged robot's camera is fixed, so its height cannot be swept. Use omni or diff.")
    if in_meshes:
        if "light" in chosen:
            raise InputError("A scene of meshes has its own lights, so light cannot be swept in it.")
        possible.remove("light")
    return possible if "all" in chosen else chosen


def run_sweep(
    usual: SuiteResult, factors: Sequence[str], run: Callable[[Callable[[World], World]], SuiteResult]
) -> Sweep:
    """`run` evaluates as `usual` was, but with a change to each world."""

    def at(name: str, level: float) -> Level:
        factor = FACTORS[name]
        say(f"{name.capitalize()}: {level:g} {factor.unit}.")
        harder = run(lambda world: factor.apply(world, level))
        return Level(
            **vars(Comparison.between(usual.rollouts, harder.rollouts)), factor=name, level=level, unit=factor.unit
        )

    return Sweep(**vars(usual.summary), levels=[at(name, level) for name in factors for level in FACTORS[name].levels])


def plot_sweep(sweep: Sweep, policy: str, path: Path) -> None:
    from matplotlib.figure import Figure

    factors = list(dict.fromkeys(each.factor for each in sweep.levels))
    columns, rows = min(len(factors), _COLUMNS), -(-len(factors) // _COLUMNS)
    figure = Figure((max(2.6 * columns, 6), 2.3 * rows + 0.6), layout="constrained")
    figure.suptitle(f"{policy} on {sweep.suite}: success of {sweep.episodes}, with 95% intervals", parse_math=False)
    figure.supxlabel("The dashed line is with no hardship.", fontsize="small")
    for number, factor in enumerate(factors):
        axes, levels = figure.add_subplot(rows, columns, number + 1), [x for x in sweep.levels if x.factor == factor]
        names, (lows, highs) = [f"{x.level:g}" for x in levels], zip(*(x.success_interval for x in levels), strict=True)
        axes.axhline(sweep.success_rate, color="grey", linestyle="--", linewidth=1)
        axes.vlines(names, lows, highs)
        axes.plot(names, [each.success_rate for each in levels], "o")
        axes.set(ylim=(0, 1.05), xlim=(-0.5, len(levels) - 0.5), title=factor, xlabel=levels[0].unit)
        axes.yaxis.set_major_formatter("{x:.0%}")
    with staged(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower())
