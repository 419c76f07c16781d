"""Pretrained models, from huggingface.co or a folder. One that cannot be had is an error."""

from pathlib import Path
from typing import Any, TypeVar

import transformers

from mobile_vla.core.errors import SetupError
from mobile_vla.models.config import Pretrained

P = TypeVar("P", bound=Pretrained)

# Towers are loaded in part on purpose, and transformers would list every layer left out.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def fetch(loader: Any, source: Pretrained, **options: Any) -> Any:
    """`loader` is a class of transformers that has `from_pretrained`."""
    try:
        return loader.from_pretrained(source.name, revision=source.revision, **options)
    except (OSError, ValueError) as error:
        raise SetupError(
            f"The pretrained model {source.name} cannot be loaded: {str(error).splitlines()[0]} "
            "Connect to huggingface.co once so that it is downloaded, or give a folder that holds it as its name."
        ) from error


def pinned(source: P) -> P:
    """The same model at the commit that its name means now, so that a later upload cannot change a policy."""
    if Path(source.name).is_dir():
        return source.model_copy(update={"name": str(Path(source.name).resolve())})
    fetch(transformers.AutoConfig, source)
    snapshot = Path(transformers.utils.cached_file(source.name, "config.json", revision=source.revision)).parent
    return source.model_copy(update={"revision": snapshot.name})


def family_of(source: Pretrained) -> str:
    return fetch(transformers.AutoConfig, source).model_type


def decoder_depth(source: Pretrained) -> int:
    return fetch(transformers.AutoConfig, source).text_config.num_hidden_layers
