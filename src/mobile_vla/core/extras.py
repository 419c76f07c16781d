"""Optional libraries."""

import importlib.util

from mobile_vla.core.errors import SetupError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise SetupError(f'{purpose} needs {module}. Run: pip install "mobile-vla[{extra}]"')
