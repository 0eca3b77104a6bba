"""The registry that the Analyse menu, the subcommands and the HTML report iterate over."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from bnstudio.core.operations import analyses
from bnstudio.core.operations.analyses.base import Analysis

type AnyAnalysis = Analysis[Any, Any]

_analyses_by_name: dict[str, AnyAnalysis] = {}


def register_analysis[AnalysisT: AnyAnalysis](analysis_type: type[AnalysisT]) -> type[AnalysisT]:
    """Register an instance of the decorated class under its `name`, which must be unique."""
    if analysis_type.name in _analyses_by_name:
        raise ValueError(f"An analysis named {analysis_type.name!r} is already registered.")
    _analyses_by_name[analysis_type.name] = analysis_type()
    return analysis_type


def get_analyses() -> list[AnyAnalysis]:
    """Return all registered analyses, sorted by `position` and then by name."""
    _import_entries()
    return sorted(
        _analyses_by_name.values(), key=lambda analysis: (analysis.position, analysis.name)
    )


def get_analysis(name: str) -> AnyAnalysis:
    """Return the analysis that is registered as `name`."""
    _import_entries()
    return _analyses_by_name[name]


@cache
def _import_entries() -> None:
    for module in pkgutil.iter_modules(analyses.__path__):
        import_module(f"{analyses.__name__}.{module.name}")
