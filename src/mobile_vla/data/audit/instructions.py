"""Checks of the instructions: whether a policy would need to read them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from mobile_vla.data.audit.finding import Finding, about
from mobile_vla.data.audit.summary import Summary

_MOST_COMPARED = 600
_GIVEN_AWAY = 0.9


def variety(episodes: Sequence[Summary]) -> Iterator[Finding]:
    yield from about(
        "no_instruction",
        (episode.name for episode in episodes if not episode.instruction),
        "with no instruction",
        'Give --instruction "TEXT", or --instruction-for "PATTERN=TEXT", when you import or train.',
    )
    instructions = {episode.instruction for episode in episodes}
    if len(instructions) == 1 and (only := instructions.pop()):
        yield Finding(
            "one_instruction",
            f"The instruction never varies: it is always {only!r}. A policy will do the same whatever it is told.",
            "Record different instructions from the same starting places.",
        )


def given_away(episodes: Sequence[Summary]) -> Iterator[Finding]:
    """Guesses each episode's instruction as that of the other episode whose first picture is most alike."""
    distinct = list({(episode.digest, episode.instruction): episode for episode in episodes}.values())
    sample = [distinct[index] for index in np.random.default_rng(0).permutation(len(distinct))[:_MOST_COMPARED]]
    counts = Counter(episode.instruction for episode in sample)
    judged = [episode for episode in sample if episode.instruction and counts[episode.instruction] >= 3]
    if len(judged) < max(len(sample) / 2, 10):
        return
    pictures = np.array([episode.first_picture.ravel() for episode in judged], float)
    distances = (pictures**2).sum(axis=1) - 2 * pictures @ pictures.T
    np.fill_diagonal(distances, np.inf)
    said = np.array([episode.instruction for episode in judged])
    score, chance = float((said[distances.argmin(axis=1)] == said).mean()), max(counts.values()) / len(judged)
    if score >= max(_GIVEN_AWAY, chance + 0.1):
        yield Finding(
            "instruction_given_away",
            f"The first picture alone tells the instruction {score:.1%} of the time, against {chance:.1%} for always "
            "guessing the commonest. A policy need not read.",
            "Record each scene with several instructions, and each instruction in several scenes.",
            score=score,
        )
