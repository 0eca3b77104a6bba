"""Operations on a whole project: running its checks, and comparing it with another version."""

import re
from dataclasses import replace

from bnstudio.core.inference.engine import Engine
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.model.network import Network
from bnstudio.core.model.variable_ref import parse_suffix
from bnstudio.core.project.project import Project
from bnstudio.core.utils.tasks import Task, run_task
lazy from bnstudio.core.analysis import checks
lazy from bnstudio.core.analysis.network_diff import (
    NetworkChange,
    NetworkDiff,
    NodeMatching,
    diff_networks_task,
)

_SLICE_SUFFIX = re.compile(r"\[\d+\]")


def create_project_engine(project: Project, settings: InferenceSettings | None = None) -> Engine:
    """Return an engine for the project's network, unrolled if it is dynamic.

    `settings` defaults to the saved engine options, and `settings.slices` to the number of slices
    that the project's timeline, evidence and scenarios need.
    """
    settings = settings or project.engine.to_settings()
    slice_count = settings.slices or project.get_slice_count()
    return Engine.from_settings(project.network, settings.with_values(slices=slice_count))


def check(project: Project) -> list[checks.CheckResult]:
    """Run a project's saved checks, and then the built-in checks.

    Parameters
    ----------
    project : Project
        The project to check, with its saved engine options.

    Returns
    -------
    list of CheckResult
        A result for each saved check, and then one for each problem that a built-in check finds.
        `outcome` is "pass", "fail" or "warning".
    """
    return run_task(check_project_task(project, create_project_engine(project)))


def check_project_task(
    project: Project, engine: Engine, *, include_built_in: bool = True
) -> Task[list[checks.CheckResult]]:
    """Run the project's saved checks on `engine`, and the built-in ones if `include_built_in`."""
    return checks.run_checks_task(
        engine, project.analysis.checks, project.scenarios, include_built_in=include_built_in
    )


def diff(old: Project, new: Project) -> NetworkDiff:
    """Compare two versions of a project.

    Parameters
    ----------
    old, new : Project
        The versions. Both are queried with the engine options of `new`, except that the inference
        method is chosen automatically.

    Returns
    -------
    NetworkDiff
        `changes` lists the edits. `shifts` lists how far the posteriors moved in every scenario
        that either version has.
    """
    return run_task(diff_projects_task(old, new))


def diff_projects_task(
    old: Project, new: Project, settings: InferenceSettings | None = None
) -> Task[NetworkDiff]:
    """Compare two versions of a project, as `diff` does.

    `settings` defaults to the engine options of `new`. Its method is ignored, because a sampler's
    noise would be reported as shifts.
    """
    settings = settings or new.engine.to_settings()
    slice_count = settings.slices or max(old.get_slice_count(), new.get_slice_count())
    settings = settings.with_method("auto").with_values(slices=slice_count)
    old_engine = create_project_engine(old, settings)
    new_engine = create_project_engine(new, settings)
    result = yield from diff_networks_task(old_engine, new_engine, old.scenarios, new.scenarios)

    matching = NodeMatching(old_engine.network, new_engine.network)
    changes = _drop_repeats_across_slices(result.changes, new.network)
    return replace(result, changes=[*changes, *_find_check_changes(old, new, matching)])


def _find_check_changes(old: Project, new: Project, matching: NodeMatching) -> list[NetworkChange]:
    """Return the removed and added checks. Renaming a node or a state changes no check."""
    old_config = old.analysis.with_references_updated(matching.translate_reference, lambda *_: True)
    old_checks = old_config.checks
    new_checks = new.analysis.checks

    changes = []
    for old_check in old_checks:
        if old_check not in new_checks:
            description = checks.describe_check(old_check, new.network)
            changes.append(NetworkChange("check", "removed", old_check.node, description))
    for new_check in new_checks:
        if new_check not in old_checks:
            description = checks.describe_check(new_check, new.network)
            changes.append(NetworkChange("check", "added", new_check.node, description))
    return changes


def _drop_repeats_across_slices(
    changes: list[NetworkChange], network: Network
) -> list[NetworkChange]:
    """Keep the first slice's copy of each change, since an edit shows in every unrolled slice."""
    if not network.is_temporal:
        return changes
    first_changes: dict[NetworkChange, NetworkChange] = {}
    for change in changes:
        slice_free_change = change._replace(
            node=parse_suffix(change.node).name,
            parent=parse_suffix(change.parent).name,
            detail=_SLICE_SUFFIX.sub("", change.detail),
        )
        first_changes.setdefault(slice_free_change, change)
    kept_changes = set(first_changes.values())
    return [change for change in changes if change in kept_changes]
