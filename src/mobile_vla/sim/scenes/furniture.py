"""Sweet Home 3D's furniture libraries: `.sh3f` archives of OBJ models, each with a catalogue of names and sizes."""

import io
import os
import re
import shutil
import subprocess
import zipfile
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import trimesh

from mobile_vla.core.caching import cached, digest
from mobile_vla.core.errors import SetupError
from mobile_vla.core.images import Image
from mobile_vla.core.progress import say
from mobile_vla.sim.scenes.meshes import Mesh

FOLDER_VARIABLE = "MOBILE_VLA_FURNITURE"
LIBRARIES = ("BlendSwap-CC-0", "BlendSwap-CC-BY", "KatorLegaz", "Reallusion", "Scopia")
CREDIT = (
    "The furniture is from Sweet Home 3D's libraries: by Scopia Visual Interfaces Systems, Kator Legaz, Reallusion "
    "and Blend Swap's artists, whom each library names (CC BY 3.0 or CC0)."
)
_PACKAGE, _DEBIAN_FOLDER = "sweethome3d-furniture", "usr/share/sweethome3d/furniture"
_ADVICE = (
    f"On Debian or Ubuntu, run: sudo apt-get update && sudo apt-get install --no-install-recommends {_PACKAGE}. "
    f"Elsewhere, download those libraries from sweethome3d.com, and set {FOLDER_VARIABLE} to their folder."
)
_Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
_LARGEST_TEXTURE = 256
_DETAIL_M = (0.01, 0.025)
_FEW_TRIANGLES = 300
_CACHE_VERSION = 1


@dataclass(frozen=True)
class Model:
    """It stands on z = 0, centred on the origin, with its front towards -y."""

    id: str
    name: str
    section: str
    creator: str
    size: tuple[float, float, float]
    """Width, depth and height, in metres."""
    elevation: float
    archive: Path
    path: str
    file_bytes: int
    rotation: tuple[float, ...]

    @property
    def meshes(self) -> tuple[Mesh, ...]:
        """One for each material, with few enough triangles to draw quickly."""
        return _cached_meshes(self)


def furniture_folder() -> Path:
    """The folder that FOLDER_VARIABLE names, or else Debian's package, which is fetched if it is not installed."""
    folder = Path(os.environ.get(FOLDER_VARIABLE, Path("/", _DEBIAN_FOLDER)))
    if FOLDER_VARIABLE not in os.environ and not folder.is_dir() and shutil.which("apt-get"):
        folder = cached(_PACKAGE, _unpack_package) / _DEBIAN_FOLDER
    if missing := [f"{name}.sh3f" for name in LIBRARIES if not (folder / f"{name}.sh3f").is_file()]:
        raise SetupError(
            f"Generated homes need Sweet Home 3D's furniture, and {folder} lacks {', '.join(missing)}. {_ADVICE}"
        )
    return folder


def _unpack_package(folder: Path) -> None:
    """From the machine's own package sources. It is not installed, so this needs no root."""
    say(f"Fetching {_PACKAGE}, of 120 MB. This is done once.")
    try:
        subprocess.run(["apt-get", "download", _PACKAGE], cwd=folder.parent, check=True, capture_output=True, text=True)
        subprocess.run(
            ["dpkg-deb", "-x", *folder.parent.glob("*.deb"), folder], check=True, capture_output=True, text=True
        )
    except subprocess.CalledProcessError as error:
        raise SetupError(f"Sweet Home 3D's furniture cannot be fetched ({error.stderr.strip()}). {_ADVICE}") from error


@cache
def catalogue(folder: Path) -> tuple[Model, ...]:
    return tuple(model for name in LIBRARIES for model in _read_library(folder / f"{name}.sh3f"))


def _read_library(path: Path) -> list[Model]:
    try:
        with zipfile.ZipFile(path) as archive:
            text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
            sizes = {info.filename: info.file_size for info in archive.infolist()}
    except (zipfile.BadZipFile, KeyError) as error:
        raise SetupError(f"{path} is not a furniture library ({error}). Download it again.") from error
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\r?$", text, re.MULTILINE):
        entries[number][key] = value
    return [
        Model(
            id=entry["id"],
            name=entry["name"],
            section=entry["category"],
            creator=entry["creator"],
            size=(float(entry["width"]) / 100, float(entry["depth"]) / 100, float(entry["height"]) / 100),
            elevation=float(entry.get("elevation", 0)) / 100,
            archive=path,
            path=entry["model"][1:],
            file_bytes=sizes[entry["model"][1:]],
            rotation=tuple(map(float, entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split())),
        )
        for entry in entries.values()
    ]


@cache
def _cached_meshes(model: Model) -> tuple[Mesh, ...]:
    identity = f"{_CACHE_VERSION} {model.id} {model.file_bytes}"
    stored = cached(f"furniture/{digest(identity)}.npz", lambda path: _store(_load(model), path))
    with np.load(stored) as arrays:
        return tuple(
            Mesh(
                arrays[f"vertices{index}"],
                arrays[f"faces{index}"],
                tuple(rgba),
                arrays.get(f"uv{index}"),
                arrays.get(f"texture{index}"),
            )
            for index, rgba in enumerate(arrays["rgba"].tolist())
        )


def _store(meshes: list[Mesh], path: Path) -> None:
    arrays: dict[str, Any] = {
        f"{name}{index}": values
        for index, mesh in enumerate(meshes)
        for name in ("vertices", "faces", "uv", "texture")
        if (values := getattr(mesh, name)) is not None
    }
    with path.open("wb") as file:
        np.savez(file, rgba=[mesh.rgba for mesh in meshes], **arrays)


def _load(model: Model) -> list[Mesh]:
    path = PurePosixPath(model.path)
    with zipfile.ZipFile(model.archive) as archive:
        beside = {
            PurePosixPath(name).name: archive.read(name)
            for name in archive.namelist()
            if name.startswith(f"{path.parent}/") and not name.endswith("/")
        }
    loaded = trimesh.load_scene(
        io.BytesIO(beside[path.name]), "obj", resolver=trimesh.resolvers.ZipResolver(beside), process=False
    )
    parts = [part for part in loaded.geometry.values() if isinstance(part, trimesh.Trimesh) and part.area > 0]
    turn = _Y_UP_TO_Z_UP @ np.reshape(model.rotation, (3, 3))
    corners = np.concatenate([part.vertices[part.faces.ravel()] for part in parts]) @ turn.T
    low, high = corners.min(axis=0), corners.max(axis=0)
    scale = model.size / np.maximum(high - low, 1e-9)
    foot = np.append((low + high)[:2] / 2, low[2])
    meshes = [_mesh(part, (part.vertices @ turn.T - foot) * scale) for part in parts]
    return [_simplified(mesh, float(np.clip(max(model.size) / 60, *_DETAIL_M))) for mesh in meshes]


def _simplified(mesh: Mesh, cell_m: float) -> Mesh:
    """By vertex clustering, which keeps flat panels and texture seams whole."""
    cluster = np.unique(np.floor(mesh.vertices / cell_m), axis=0, return_inverse=True)[1].ravel()
    corners = cluster[mesh.faces]
    faces = mesh.faces[(corners != np.roll(corners, 1, axis=1)).all(axis=1)]
    if len(mesh.faces) <= _FEW_TRIANGLES or not len(faces):
        return mesh
    centres = np.stack([np.bincount(cluster, axis) for axis in mesh.vertices.T], axis=1) / np.bincount(cluster)[:, None]
    keys = cluster[faces.ravel(), None] if mesh.uv is None else np.c_[cluster, mesh.uv][faces.ravel()]
    _, first, merged = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    kept = faces.ravel()[first]
    return replace(
        mesh,
        vertices=centres[cluster[kept]].astype(np.float32),
        faces=merged.reshape(-1, 3).astype(np.int32),
        uv=None if mesh.uv is None else mesh.uv[kept],
    )


def _mesh(part: trimesh.Trimesh, vertices: np.ndarray) -> Mesh:
    material = getattr(part.visual, "material", None)
    uv = getattr(part.visual, "uv", None)
    vertices, faces = vertices.astype(np.float32), np.array(part.faces, np.int32)
    if material is None:
        return Mesh(vertices, faces, (0.7, 0.7, 0.7, 1.0))
    if material.image is not None and uv is not None and min(material.image.size) > 2:
        return Mesh(vertices, faces, uv=np.array(uv, np.float32), texture=_texels(material))
    return Mesh(vertices, faces, (*(material.diffuse[:3] / 255).tolist(), 1.0))


def _texels(material: trimesh.visual.material.SimpleMaterial) -> Image:
    picture = material.image.convert("RGB")
    picture.thumbnail((_LARGEST_TEXTURE, _LARGEST_TEXTURE))
    return np.array(picture)
