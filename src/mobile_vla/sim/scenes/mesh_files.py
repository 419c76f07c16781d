"""OBJ and glTF files as meshes that MuJoCo can draw."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray

from mobile_vla.core.errors import InputError
from mobile_vla.sim.scenes.meshes import Mesh

_LARGEST_TEXTURE = 4096
_FACES_PER_CHUNK = 4096
_BY_OBJECT = {"split_objects": True, "group_material": False}
_GREY = (0.7, 0.7, 0.7, 1.0)
_TEXEL_CENTRES = np.array([(0.5, 0.5), (1.5, 0.5), (0.5, 1.5)])


def read_mesh_file(path: Path) -> dict[str, list[Mesh]]:
    """By the name of each node or object, in the file's own frame."""
    bodies: dict[str, list[Mesh]] = defaultdict(list)
    textures: dict[int, NDArray[np.uint8]] = {}
    try:
        options: dict[str, Any] = _BY_OBJECT if path.suffix.lower() == ".obj" else {}
        scene = trimesh.load_scene(path, process=False, **options)
        for node in scene.graph.nodes_geometry:
            transform, name = scene.graph[node]
            part = scene.geometry[name]
            if isinstance(part, trimesh.Trimesh) and len(part.faces):
                bodies[str(node)] += _meshes_of(part, transform, textures)
    except Exception as error:  # trimesh reports a damaged file as any of a dozen unrelated errors.
        raise InputError(
            f"{path} cannot be read as a mesh ({type(error).__name__}: {error}). "
            "Export it again as GLB or OBJ, without compression."
        ) from error
    return {name: meshes for name, meshes in bodies.items() if meshes}


def two_sided(mesh: Mesh) -> Mesh:
    """Flat-shaded, and seen from both sides, since modelled walls are often single sheets that face either way."""
    corners = np.concatenate([mesh.faces, mesh.faces[:, ::-1]]).ravel()
    uv = None if mesh.uv is None else mesh.uv[corners]
    return replace(mesh, vertices=mesh.vertices[corners], faces=np.arange(len(corners)).reshape(-1, 3), uv=uv)


def _meshes_of(part: trimesh.Trimesh, transform: np.ndarray, textures: dict[int, NDArray[np.uint8]]) -> Iterator[Mesh]:
    vertices = trimesh.transform_points(part.vertices, transform)
    faces = np.asarray(part.faces)[:, :: -1 if np.linalg.det(transform) < 0 else 1]
    material, uv = getattr(part.visual, "material", None), getattr(part.visual, "uv", None)
    picture = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    # trimesh gives a material without a texture a grey one of two texels.
    textured = picture is not None and uv is not None and min(picture.size) > 2
    if picture is not None and textured and id(picture) not in textures:
        small = picture.convert("RGB")
        small.thumbnail((_LARGEST_TEXTURE, _LARGEST_TEXTURE))
        textures[id(picture)] = np.array(small)
    colours = None if textured else _corner_colours(part.visual, faces)
    for chunk in _chunks(vertices[faces].mean(axis=1), np.flatnonzero(np.isfinite(vertices[faces]).all(axis=(1, 2)))):
        used, renumbered = np.unique(faces[chunk], return_inverse=True)
        mesh = Mesh(vertices[used], renumbered.reshape(-1, 3))
        if textured:
            yield replace(mesh, uv=np.asarray(uv)[used], texture=textures[id(picture)])
        elif colours is not None:
            yield _painted(vertices[faces[chunk]], colours[chunk])
        else:
            yield replace(mesh, rgba=_colour_of(material))


def _colour_of(material: Any) -> tuple[float, ...]:
    colour = getattr(material, "baseColorFactor", getattr(material, "diffuse", None))
    return _GREY if colour is None else (*(np.asarray(colour[:3]) / 255).tolist(), 1.0)


def _corner_colours(visual: Any, faces: NDArray[np.integer]) -> NDArray[np.floating] | None:
    """(F, 3, 3) in levels of 255, where the mesh has colours of its own."""
    if visual.kind == "face":
        return np.repeat(visual.face_colors[:, None, :3], 3, axis=1).astype(float)
    colours = visual.vertex_colors if visual.kind == "vertex" else getattr(visual, "vertex_attributes", {}).get("color")
    if colours is None:
        return None
    colours = np.asarray(colours)
    full = np.iinfo(colours.dtype).max if colours.dtype.kind == "u" else 1.0
    return np.asarray(colours[faces, :3] * (255 / full))


def _chunks(centres: NDArray[np.floating], faces: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """Compact groups of faces, so that most of a scan's one large mesh can be culled from any view."""
    if len(faces) > _FACES_PER_CHUNK:
        ordered = faces[centres[faces, np.ptp(centres[faces], axis=0).argmax()].argsort()]
        for half in np.array_split(ordered, 2):
            yield from _chunks(centres, half)
    elif len(faces):
        yield faces


def _painted(triangles: NDArray[np.floating], colours: NDArray[np.floating]) -> Mesh:
    """MuJoCo has no vertex colours, so each face gets two by two texels, which bilinear filtering blends alike."""
    count = len(triangles)
    side = 2 ** math.ceil(math.log2(count) / 2)
    first, second, third = colours.transpose(1, 0, 2)
    blocks = np.tile(colours.mean(axis=(0, 1)), (side * side, 4, 1))
    blocks[:count] = np.stack([first, second, third, second + third - first], axis=1)
    texture = blocks.reshape(side, side, 2, 2, 3).transpose(0, 2, 1, 3, 4).reshape(2 * side, 2 * side, 3)
    rows, columns = np.divmod(np.arange(count), side)
    places = (2 * np.stack([columns, rows], axis=1)[:, None] + _TEXEL_CENTRES) / (2 * side)
    return Mesh(
        triangles.reshape(-1, 3),
        np.arange(3 * count).reshape(-1, 3),
        uv=places.reshape(-1, 2) * (1, -1) + (0, 1),
        texture=texture.round().clip(0, 255).astype(np.uint8),
    )
