"""A policy of the user's own, named as `package.module:Name` or `path/to/file.py:Name`."""

import importlib
import inspect
import re
import sys
import traceback
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from mobile_vla.core.errors import InputError, MobileVLAError, unknown_name
from mobile_vla.core.policy import Policy, PolicySpec

_REFERENCE = re.compile(r"(?P<module>[^\W\d][\w-]*(\.[\w-]+)*|.+\.py):(?P<name>\w+(\.\w+)*)")


def is_policy_class(source: str | Path) -> bool:
    return isinstance(source, str) and bool(_REFERENCE.fullmatch(source)) and not Path(source).exists()


def load_policy_class(source: str, device: str = "auto", precision: str = "auto") -> Policy:
    """`Name` is a policy, or a class or function that makes one. It gets `device` and `precision` if it names them."""
    module_name, _, name = source.rpartition(":")
    module = _import(module_name, source)
    try:
        found: Any = reduce(getattr, name.split("."), module)
    except AttributeError as error:
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
        raise InputError(f"{source}: {unknown_name('name', name, own or dir(module))}") from error
    options = {key: value for key, value in (("device", device), ("precision", precision)) if value != "auto"}
    if inspect.isclass(found) or (callable(found) and not hasattr(found, "start")):
        found = _make(found, options, source)
    elif options:
        raise InputError(f"{source} is already made, so its {' and '.join(options)} cannot be chosen. Leave that out.")
    if not callable(getattr(found, "start", None)):
        raise InputError(f"{source} is not a policy. It needs a method `start(instruction)` that returns a session.")
    if not isinstance(getattr(found, "spec", None), PolicySpec):
        raise InputError(f"{source} is not a policy. It needs an attribute `spec` that is a mobile_vla.PolicySpec.")
    policy: Policy = found
    return policy


def _import(name: str, source: str) -> ModuleType:
    """The folder stays on the path, for the module's own later imports and for worker processes."""
    file = Path(name).resolve() if name.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"{source}: there is no file {name}. Check the path.")
    folder, name = (file.parent, file.stem) if file else (Path.cwd(), name)
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(
                f"{source}: there is no module {error.name}, either installed or in {folder}. "
                "Run from the folder that holds it, or give its file, as in path/to/file.py:Name."
            ) from error
        raise InputError(f"{source} cannot be imported. {_fault(error)}") from error
    if file and Path(module.__file__ or "").resolve() != file:
        raise InputError(f"{source}: another module is already called {name}. Rename your file.")
    return module


def _make(factory: Any, options: dict[str, str], source: str) -> Any:
    try:
        parameters = inspect.signature(factory).parameters
    except ValueError as error:
        raise InputError(f"{source} is not a policy. Name a class that has `spec` and `start`.") from error
    for option in options.keys() - parameters.keys():
        raise InputError(f"{source} has no parameter `{option}`, so that cannot be chosen. Leave it out, or add one.")
    required = [
        name
        for name, each in parameters.items()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    arguments = {name: "auto" for name in ("device", "precision") if name in required} | options
    if missing := [name for name in required if name not in arguments]:
        raise InputError(
            f"{source} needs a value for {', '.join(missing)}. Give it a default, or name a function that supplies it."
        )
    try:
        return factory(**arguments)
    except MobileVLAError:
        raise
    except Exception as error:
        raise InputError(f"{source} cannot be made. {_fault(error)}") from error


def _fault(error: Exception) -> str:
    """What was raised, and at which line of the user's code."""
    frames = [
        each
        for each in traceback.extract_tb(error.__traceback__)
        if each.filename not in (__file__, importlib.__file__) and not each.filename.startswith("<")
    ]
    place = f" at {frames[0].filename}, line {frames[0].lineno}" if frames else ""
    return f"It raised {type(error).__name__}{place}: {' '.join(str(error).split())}"
