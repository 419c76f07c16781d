"""`read_episodes`: any supported recording, file or folder. A new format is one module and one line in FORMATS."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mobile_vla.core.episode import Episode
from mobile_vla.core.errors import DataError, InputError
from mobile_vla.core.progress import say
from mobile_vla.data.conforming import conform, name_matches
from mobile_vla.data.formats import donkey, gnm, hdf5, image_table, lerobot, navila, rosbag
from mobile_vla.data.formats.base import Format, Item
from mobile_vla.data.options import ReadOptions

FORMATS = (hdf5.FORMAT, lerobot.FORMAT, rosbag.FORMAT, donkey.FORMAT, gnm.FORMAT, navila.FORMAT, image_table.FORMAT)

_PROBLEMS_SHOWN = 5
# What a damaged file makes the libraries that parse it raise.
_DAMAGE = (DataError, OSError, ValueError, LookupError, TypeError, RuntimeError, EOFError)


@dataclass(frozen=True)
class Problem:
    """An episode that could not be read."""

    name: str
    message: str


def read_episodes(source: str | Path, **options: Any) -> Iterator[Episode]:
    """The episodes under `source`, in a fixed order. `options` are the fields of `ReadOptions`.

    One that cannot be read is named on standard error and left out. If none can be, that is an error.
    """
    return iter(Recordings([Path(source)], ReadOptions.parse(options, "read_episodes")))


class Recordings:
    """Episodes that can be gone through many times, one in memory at a time, each with a name of its own.

    The first pass decodes every frame, so that damage shows before any long work starts.
    """

    def __init__(self, sources: Sequence[Path], options: ReadOptions | None = None, instructed: bool = False) -> None:
        """With `instructed`, an episode that has no instruction is a problem too."""
        self.options, self._instructed = options or ReadOptions(), instructed
        self.sources = sources
        self.problems: dict[str, Problem] = {}
        self._checked: set[str] = set()
        self._found: dict[str, tuple[Path, Format]] = {}
        for number, root in enumerate(sources, 1):
            if not root.exists():
                raise DataError(f"{root} does not exist. Check the path.")
            found = list(_find(root))
            if not found:
                known = "; ".join(each.description for each in FORMATS)
                raise DataError(
                    f"{root} holds no recordings. These can be read: {known}. "
                    "For a film or its frames, use `mobile-vla data from-video`."
                )
            for path, kind in found:
                name = (Path(root.resolve().name) if path == root else path.relative_to(root)).as_posix()
                name = f"{number}-{root.resolve().name}/{name}" if len(sources) > 1 and path != root else name
                short = name.removesuffix(path.suffix) if path.is_file() else name
                unique = next(each for each in (short, name, f"{number}-{name}") if each not in self._found)
                self._found[unique] = path, kind
        self._check_patterns()

    def _check_patterns(self) -> None:
        unsaid: list[Problem] = []
        names = [item.name for _, item in self._items(unsaid)] if self.options.instruction_for else []
        _report(unsaid)
        for pattern in self.options.instruction_for:
            if names and not any(name_matches(name, pattern) for name in names):
                raise InputError(f"The pattern {pattern} matches no episode. Their names are like {names[0]}.")

    @property
    def expected(self) -> int | None:
        """How many episodes there are, where that can be told without reading them."""
        return len(self._found) if all(kind is hdf5.FORMAT for _, kind in self._found.values()) else None

    def __iter__(self) -> Iterator[Episode]:
        return self.read()

    def read(self, skip: Callable[[str, Path], bool] = lambda name, path: False) -> Iterator[Episode]:
        """`skip` is asked about each name and its file, before the episode is loaded."""
        unsaid: list[Problem] = []
        any_read = False
        for path, item in self._items(unsaid):
            if skip(item.name, path):
                any_read = True
                continue
            episode = self._load(path, item, unsaid)
            if episode is None:
                continue
            any_read = True
            _report(unsaid)
            yield episode
        if not any_read:
            *others, last = self.problems.values()
            _report(others[:_PROBLEMS_SHOWN])
            raise DataError(
                last.message + (f" None of the {len(self.problems)} episodes can be read." if others else "")
            )
        _report(unsaid)

    def _items(self, unsaid: list[Problem]) -> Iterator[tuple[Path, Item]]:
        for name, (path, kind) in self._found.items():
            try:
                if name not in self.problems:
                    yield from ((path, item) for item in kind.items(path, name, self.options))
            except _DAMAGE as error:
                unsaid.append(self._note(name, path, error))

    def _load(self, path: Path, item: Item, unsaid: list[Problem]) -> Episode | None:
        if item.name in self.problems:
            return None
        try:
            episode = conform(item.load(), self.options)
            if self._instructed and not episode.instruction:
                raise DataError(
                    'it has no instruction. Give --instruction "TEXT" for every episode, --instruction-for '
                    f'"PATTERN=TEXT" by file name, or, for HDF5 files, a {hdf5.INDEX} beside them.'
                )
            if item.name not in self._checked:
                _decode_all(episode)
                self._checked.add(item.name)
        except _DAMAGE as error:
            unsaid.append(self._note(item.name, path, error))
            return None
        return episode

    def _note(self, name: str, path: Path, error: Exception) -> Problem:
        if isinstance(error, DataError | InputError):
            cause = str(error).removeprefix(f"{name}: ")
        elif isinstance(error, FileNotFoundError):
            cause = f"{error.filename} is missing. Copy it again."
        else:
            cause = f"it is damaged ({type(error).__name__}: {error}). Copy it again."
        place = f"{path}" if name in self._found else f"{path} ({name.rpartition('/')[2]})"
        self.problems[name] = Problem(name, cause if cause.startswith(str(path)) else f"{place}: {cause}")
        return self.problems[name]


def _find(path: Path) -> Iterator[tuple[Path, Format]]:
    if kind := next((each for each in FORMATS if each.claims(path)), None):
        yield path, kind
    elif path.is_dir():
        # Hidden files are unfinished writes, or the `._` shadows that macOS leaves on other disks.
        for child in sorted(path.iterdir()):
            if not child.name.startswith("."):
                yield from _find(child)


def _decode_all(episode: Episode) -> None:
    for index in range(len(episode)):
        try:
            episode.images[index]
            episode.context(index)
        except InputError as error:
            raise DataError(f"frame {index}: {error}") from error


def _report(problems: list[Problem]) -> None:
    while problems:
        say(f"Left out {problems.pop(0).message}")
