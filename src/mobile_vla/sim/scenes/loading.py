"""Reading a scene from a folder or a file."""

import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from mobile_vla.core.errors import InputError
from mobile_vla.core.progress import say
from mobile_vla.sim.scenes.alignment import Alignment, Up, likely_alignments
from mobile_vla.sim.scenes.grids import Grid
from mobile_vla.sim.scenes.labels import Labels, labels_file, place_objects, read_labels
from mobile_vla.sim.scenes.meshes import Lighting, Mesh, build_model
from mobile_vla.sim.scenes.mjcf_files import meshes_of, read_mjcf
from mobile_vla.sim.scenes.occupancy import StoredOccupancy
from mobile_vla.sim.scenes.scene import Scene, SceneObject, SceneRoom
from mobile_vla.sim.scenes.triangles import Triangles

_USUAL_UP: dict[str, Up | None] = {".xml": "z", ".mjcf": "z", ".glb": "y", ".gltf": "y", ".obj": None, ".ply": None}
_MOST_TWO_SIDED_FACES = 50_000
_LABELS_TO_OVERRULE = 3
_DAYLIGHT = Lighting(ambient=0.6, headlight=0.3)
_BAKED_LIGHT = Lighting(ambient=0.9, headlight=0.05, sun=(0.08, 0.08, 0.08))
"""A scan's colours already hold the light of the real room."""

_Bodies = Mapping[str, Sequence[Mesh]]
_said: set[Path] = set()


def scene_name(path: Path) -> str:
    return path.name if path.is_dir() else path.parent.name if path.name == "scene.xml" else path.stem


def load_scene(path: Path) -> tuple[Scene, StoredOccupancy | None]:
    """With the collision truth, where the scene brings its own."""
    file = _mesh_file(path)
    model, bodies = _read(file)
    labels = read_labels(source := labels_file(file))
    stored = _stored_occupancy(file.with_name("occupancy.npz")) if file.stem == "scene" and model else None
    triangles, alignments = _triangles(bodies), [Alignment()]
    if stored is None:
        everything, usual_up = np.concatenate(list(triangles.values())), _USUAL_UP[file.suffix.lower()]
        alignments = likely_alignments(everything, file, labels.unit, labels.up, usual_up)
    alignment, objects = _first_that_fits(alignments, labels, source, triangles)
    if alignment.changes and file not in _said:
        say(f"{file.name} is read as follows: {'; '.join(alignment.changes)}.")
        _said.add(file)
    if model is None or alignment.changes:
        meshes = [replace(mesh, vertices=alignment.apply(mesh.vertices)) for each in bodies.values() for mesh in each]
        model = _built(meshes, file, _BAKED_LIGHT if alignment.relief else _DAYLIGHT)
    return Scene(scene_name(path), model, objects, _rooms(file.with_name("rooms.json"))), stored


def _mesh_file(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"The scene {path} does not exist. Give a scene folder, or an MJCF, OBJ or glTF file.")
    if not path.is_dir():
        if path.suffix.lower() not in _USUAL_UP:
            raise InputError(
                f"{path} is no kind of scene that can be read. Convert it to one of {', '.join(_USUAL_UP)}."
            )
        return path
    files = sorted(each for each in path.iterdir() if each.suffix.lower() in _USUAL_UP)
    if path / "scene.xml" in files:
        return path / "scene.xml"
    if len(files) != 1:
        raise InputError(f"{path} holds no scene.xml, and {len(files)} other mesh files. Give the scene's own file.")
    return files[0]


def _read(file: Path) -> tuple[mujoco.MjModel | None, _Bodies]:
    if not file.stat().st_size:
        raise InputError(f"{file} is empty. Export the scene again.")
    if file.suffix.lower() in (".xml", ".mjcf"):
        bodies = meshes_of(model := read_mjcf(file))
    else:
        from mobile_vla.sim.scenes.mesh_files import read_mesh_file

        model, bodies = None, read_mesh_file(file)
    if not any(np.ptp(mesh.vertices) for meshes in bodies.values() for mesh in meshes):
        raise InputError(f"{file} holds no triangles. Export the scene as a mesh, and not as a point cloud.")
    return model, bodies


def _triangles(bodies: _Bodies) -> dict[str, Triangles]:
    return {
        name: np.concatenate([mesh.vertices[mesh.faces] for mesh in meshes]).astype(np.float32)
        for name, meshes in bodies.items()
    }


def _first_that_fits(
    alignments: Sequence[Alignment], labels: Labels, source: Path, bodies: Mapping[str, Triangles]
) -> tuple[Alignment, tuple[SceneObject, ...]]:
    """A narrow room's wall can pass for its floor, but the objects' footprints then miss the mesh."""
    faults = []
    for alignment in alignments if len(labels.objects) >= _LABELS_TO_OVERRULE else alignments[:1]:
        aligned = {name: alignment.apply(triangles).astype(np.float32) for name, triangles in bodies.items()}
        try:
            return alignment, place_objects(labels.objects, source, alignment, aligned)
        except InputError as fault:
            faults.append(fault)
    raise faults[0]


def _built(meshes: Sequence[Mesh], file: Path, lighting: Lighting) -> mujoco.MjModel:
    from mobile_vla.sim.scenes.mesh_files import two_sided

    meshes = list(filter(_has_area, meshes))
    if sum(len(mesh.faces) for mesh in meshes) <= _MOST_TWO_SIDED_FACES:
        meshes = list(map(two_sided, meshes))
    try:
        return build_model({"scene": meshes}, lighting)
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise InputError(f"MuJoCo cannot draw {file} ({cause}). Clean the mesh, and export it again.") from error


def _has_area(mesh: Mesh) -> bool:
    first, second, third = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    return bool(np.abs(np.cross(second - first, third - first)).sum() > 1e-6)


def _stored_occupancy(path: Path) -> StoredOccupancy | None:
    if not path.is_file():
        return None
    try:
        with np.load(path) as arrays:
            blocked, (x, y) = arrays["blocked"].astype(bool), arrays["origin"].tolist()
            rows, columns = blocked.shape
            if "floor" in arrays:
                blocked |= ~arrays["floor"].astype(bool)
            reachable = arrays["reachable"].astype(bool) & ~blocked if "reachable" in arrays else None
            return StoredOccupancy(Grid((x, y), float(arrays["cell"]), (rows, columns)), blocked, reachable)
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} must hold the arrays blocked, origin and cell ({error}). Remove it, and the mesh is used instead."
        ) from error


def _rooms(path: Path) -> tuple[SceneRoom, ...]:
    if not path.is_file():
        return ()
    try:
        return tuple(
            SceneRoom(str(room["name"]), tuple((float(x), float(y)) for x, y in room["polygon"]))
            for room in json.loads(path.read_bytes())
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} must list rooms, each with a name and a polygon ({error!r}).") from error
