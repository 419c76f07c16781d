"""What a training run's folder says of the data that it used."""

import json
from pathlib import Path

from mobile_vla.core.progress import say
from mobile_vla.data.options import ReadOptions
from mobile_vla.data.splits import Split

SPLIT_FILE, READING_FILE, SAMPLES = "split.json", "reading.json", "samples"


def run_of(policy: Path) -> Path | None:
    """The training run that a folder is, or is a checkpoint of."""
    runs = (policy, policy.parent.parent) if policy.parent.name == "checkpoints" else (policy,)
    return next((run for run in runs if (run / SPLIT_FILE).is_file()), None)


def stored_split(policy: Path, options: ReadOptions) -> Split | None:
    """The split of a policy's run. `options` are those about to be read with."""
    if (run := run_of(policy)) is None:
        return None
    if (run / READING_FILE).is_file() and json.loads((run / READING_FILE).read_bytes()) != options.model_dump():
        say(f"Training read its data with other options: see {run / READING_FILE}. Use those for that data.")
    return Split.model_validate_json((run / SPLIT_FILE).read_bytes())
