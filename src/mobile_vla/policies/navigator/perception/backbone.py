"""The frozen vision backbone, whose features serve floor, depth and recognition alike."""

from pathlib import Path
from typing import Any

from mobile_vla.core.caching import cached, digest
from mobile_vla.core.progress import say
from mobile_vla.policies.navigator.config import BackboneConfig
from mobile_vla.runtime.graphs import Graph


def load_backbone(config: BackboneConfig, providers: list[Any]) -> Graph:
    """From a uint8 frame of the config's size to (rows, columns, channels) features."""

    def convert(path: Path) -> None:
        from mobile_vla.policies.navigator.perception.pretrained import write_backbone

        say(f"Preparing {config.name}. This is done once.")
        write_backbone(config, config.size, config.layers, path)

    return Graph(cached(f"navigator/backbone-{digest(config.model_dump_json())}.onnx", convert), providers)
