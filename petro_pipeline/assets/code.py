"""Which code a step runs, found by following its imports."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from petro_pipeline.assets.step import Step
from petro_pipeline.runtime import disk

PACKAGE = Path(__file__).parent.parent
DATA_SUFFIXES = (".sql", ".html", ".css", ".js")
# Libraries whose release can change a result, by the name that they are imported under.
LIBRARIES = {
    **{name: name for name in ("duckdb", "matplotlib", "numpy", "osmium", "pandas", "pyarrow", "pyogrio")},
    **{name: name for name in ("pyproj", "scipy", "shapely", "torch", "transformers")},
    "sklearn": "scikit-learn",
}


def _mentions(tree: ast.AST) -> set[str]:
    """The modules that some code imports, and the data files that it names."""
    found: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            found |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Constant) and str(node.value).endswith(DATA_SUFFIXES):
            found.add(str(node.value))
    return found


@cache
def _files() -> dict[str, Path]:
    """The package's modules by dotted name, and its data files by file name."""
    files = {path.name: path for path in PACKAGE.rglob("*") if path.suffix in DATA_SUFFIXES}
    for path in PACKAGE.rglob("*.py"):
        files[".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")] = path
    return files


@cache
def _read(name: str) -> tuple[str, set[str]]:
    path = _files()[name]
    content = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return disk.digest(content), _mentions(ast.parse(content))
    # A template names the files that it includes.
    return disk.digest(content), {other for other in _files() if f'"{other}"' in content}


def _own_code(function: Callable[..., Any]) -> list[str]:
    """A function's source, with that of the helpers in this package that it calls."""
    source = textwrap.dedent(inspect.getsource(function))
    used = [function.__globals__.get(name) for name in function.__code__.co_names]
    helpers = [each for each in used if inspect.isfunction(each) and each.__module__.startswith(__package__)]
    return [source, *(code for helper in helpers if helper is not function for code in _own_code(helper))]


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("petro-pipeline", "dagster", *LIBRARIES.values())}


@cache
def code_of(step: Step) -> tuple[str, dict[str, str]]:
    """A digest of the step's code and its table's declaration, and the versions of the libraries that it uses."""
    own = _own_code(step.build)
    waiting = {"petro_pipeline.lake.writing", *step.modules}.union(*(_mentions(ast.parse(code)) for code in own))
    seen: set[str] = set()
    while waiting:
        seen |= waiting
        waiting = {name for known in waiting & set(_files()) for name in _read(known)[1]} - seen
    digests = {name: _read(name)[0] for name in seen & set(_files())}
    libraries = {LIBRARIES[top] for name in seen if (top := name.partition(".")[0]) in LIBRARIES}
    shape = [step.table.key, [(column.name, column.type) for column in step.table.columns]]
    return disk.digest([own, shape, digests])[:16], {name: library_versions()[name] for name in sorted(libraries)}
