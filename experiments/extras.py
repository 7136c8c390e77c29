"""Optional dependencies."""

from importlib.util import find_spec


def require(module: str, extra: str) -> None:
    """Refuse, with the install command, unless `module` is installed."""
    if find_spec(module) is None:
        raise ValueError(f'this needs {module}; in the heavebench folder, run: pip install ".[{extra}]"')
