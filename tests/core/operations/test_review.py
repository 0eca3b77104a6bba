"""Comparing two versions of a project."""

import bnstudio as bn
from bnstudio.core.operations.review import diff_projects_task
from bnstudio.core.utils.tasks import run_task


def test_diff_ignores_a_saved_sampler(asia):
    edited = asia.with_network(bn.set_table(asia.network, "Smoker", [0.9, 0.1]))
    sampled = edited.with_engine(method="likelihood-weighting", samples=50)
    assert bn.diff(asia, sampled).shifts == bn.diff(asia, edited).shifts


def test_diff_uses_the_requested_slice_count():
    old = bn.load(bn.example("umbrella"))
    new = old.with_network(bn.set_table(old.network, "Umbrella", [[0.5, 0.5], [0.4, 0.6]]))
    slice_count = old.get_slice_count() + 3
    result = run_task(diff_projects_task(old, new, new.engine.to_settings(slices=slice_count)))
    assert f"Umbrella[{slice_count - 1}]" in {shift.node for shift in result.shifts}
