"""The panel of each entry of the analysis registry."""

from bnstudio.core.operations.analyses.registry import AnyAnalysis
from bnstudio.gui.analyses.checks import ChecksPanel
from bnstudio.gui.analyses.diagnosis import DiagnosisPanel
from bnstudio.gui.analyses.evidence_attribution import EvidenceAttributionPanel
from bnstudio.gui.analyses.generic import create_generic_panel_type
from bnstudio.gui.analyses.highlighting import HighlightingPanel
from bnstudio.gui.analyses.independence import IndependencePanel
from bnstudio.gui.analyses.network_diff import NetworkDiffPanel
from bnstudio.gui.analyses.sensitivity import SensitivityPanel
from bnstudio.gui.analyses.uncertainty import UncertaintyPanel

_BESPOKE_PANEL_TYPES: tuple[type[HighlightingPanel], ...] = (
    ChecksPanel,
    DiagnosisPanel,
    EvidenceAttributionPanel,
    IndependencePanel,
    NetworkDiffPanel,
    SensitivityPanel,
    UncertaintyPanel,
)


def get_panel_type(analysis: AnyAnalysis) -> type[HighlightingPanel]:
    """Return the bespoke panel class of `analysis`, or else a generic one."""
    for panel_type in _BESPOKE_PANEL_TYPES:
        if panel_type.analysis is analysis:
            return panel_type
    return create_generic_panel_type(analysis)
