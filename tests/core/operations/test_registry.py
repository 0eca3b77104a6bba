"""The entries of the analysis registry. Their front ends are tested in tests/gui."""

import pytest

from bnstudio.core.operations.analyses.conflict import ConflictAnalysis
from bnstudio.core.operations.analyses.registry import get_analyses, register_analysis


def test_duplicate_name_is_refused():
    with pytest.raises(ValueError, match="'conflict' is already registered"):
        register_analysis(ConflictAnalysis)


@pytest.mark.parametrize("analysis", get_analyses(), ids=lambda analysis: analysis.name)
def test_entry_is_consistent_with_its_options_type(analysis, asia):
    field_names = set(analysis.options_type.__struct_fields__)
    assert type(analysis.get_saved_options(asia)) is analysis.options_type
    assert set(analysis.flags) <= field_names
    if analysis.report_section:
        assert set(analysis.report_section.option_overrides) <= field_names
