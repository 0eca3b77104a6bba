"""Evidence conflict: Jensen's measure, and the findings that contradict the others."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from bnstudio.core.analysis.target_function import prefer_exact_inference
from bnstudio.core.errors import ImpossibleEvidenceError, ModelError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.engine import Engine
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.evidence import Do, Evidence, EvidenceLike, Finding, as_evidence
from bnstudio.core.utils.formatting import format_mean_and_sd
from bnstudio.core.utils.tasks import Progress, Task, run_task, scale_progress

MIN_NOTABLE_SURPRISE_BITS = 1.0
"""The surprise at which the other findings halve a finding's probability."""

_TIE_TOLERANCE_BITS = 1e-6
_SCORE_DECIMALS = 12  # Scores are rounded, so that independent findings score exactly 0.


class FindingConflict(NamedTuple):
    """The conflict between one finding and all the others.

    Attributes
    ----------
    node, finding
        The finding as it was entered, and its node.
    surprise
        log2(P(finding) / P(finding | others)), which is positive if the others contradict it.
        None if the others are impossible.
    expected_value_text
        The node's most probable state, or its mean and standard deviation, given the others.
        None if the others are impossible.
    """

    node: str
    finding: Finding
    surprise: float | None
    expected_value_text: str | None


@dataclass(frozen=True)
class ConflictResult:
    """The result of `conflict`.

    Attributes
    ----------
    score : float
        Jensen's measure in bits, log2(P(e1) ... P(en) / P(e1, ..., en)). It is infinite if the
        evidence is impossible.
    finding_conflicts : list of FindingConflict
        An entry for each finding, most surprising first.
    inconsistent_nodes : tuple of str
        If the evidence is impossible, some nodes whose findings cannot hold together.
    """

    score: float
    finding_conflicts: list[FindingConflict]
    inconsistent_nodes: tuple[str, ...] = ()

    @property
    def odd_ones(self) -> list[FindingConflict]:
        """The most surprising finding and any that tie with it, if that is 1 bit or more."""
        if not self.finding_conflicts:
            return []
        max_surprise = self.finding_conflicts[0].surprise or 0
        threshold = max(max_surprise - _TIE_TOLERANCE_BITS, MIN_NOTABLE_SURPRISE_BITS)
        return [entry for entry in self.finding_conflicts if (entry.surprise or 0) >= threshold]


def conflict(engine: Engine, evidence: EvidenceLike) -> ConflictResult:
    """Measure how far the findings conflict with each other.

    Parameters
    ----------
    engine : Engine
        The engine of the network to analyse. Exact inference is used whatever its method.
    evidence : mapping
        The findings, by node name. Interventions and decisions are conditioned on, not scored.

    Returns
    -------
    ConflictResult
        The overall score, and each finding's surprise. Impossible evidence is not an error: its
        score is infinite.

    Raises
    ------
    ModelError
        If the probability of the evidence cannot be computed exactly.
    """
    return run_task(measure_conflict_task(engine, evidence))


def measure_conflict_task(engine: Engine, evidence: EvidenceLike) -> Task[ConflictResult]:
    """Measure the conflict in `evidence`, with two queries for each finding. See `conflict`."""
    network = engine.network
    engine = prefer_exact_inference(engine)
    entered_findings = as_evidence(network, evidence)
    findings = engine.convert_soft_evidence(entered_findings)
    interventions = {
        name: finding
        for name, finding in findings.items()
        if isinstance(finding, Do) or network[name].kind == "decision"
    }
    observations = {name: findings[name] for name in findings if name not in interventions}
    step_count = len(observations) + 1
    inconsistent_nodes: tuple[str, ...] = ()

    def score_subset_task(subset: Evidence, step: int) -> Task[tuple[float, Beliefs | None]]:
        """Return log2 P(subset) and the posterior, which is None if `subset` is impossible."""
        nonlocal inconsistent_nodes
        yield Progress(step / step_count)
        try:
            query = engine.query_task({**interventions, **subset})
            beliefs = yield from scale_progress(query, step, step_count)
        except ImpossibleEvidenceError as error:
            inconsistent_nodes = inconsistent_nodes or error.conflict
            return -math.inf, None
        return _get_log2_evidence(beliefs), beliefs

    log_joint, _ = yield from score_subset_task(observations, 0)
    is_impossible = log_joint == -math.inf

    conflicts = []
    log_marginal_sum = 0.0
    for step, (name, finding) in enumerate(observations.items(), 1):
        others = {other: observations[other] for other in observations if other != name}
        log_marginal, _ = yield from score_subset_task({name: finding}, step)
        log_others, beliefs = yield from score_subset_task(others, step)
        log_marginal_sum += log_marginal

        surprise = None
        expected_text = None
        if beliefs is not None:
            log_ratio = math.inf if is_impossible else log_marginal + log_others - log_joint
            surprise = round(log_ratio, _SCORE_DECIMALS)
            expected_text = _format_expected_value(beliefs, name)
        conflicts.append(FindingConflict(name, entered_findings[name], surprise, expected_text))

    conflicts.sort(key=lambda entry: math.inf if entry.surprise is None else -entry.surprise)
    score = math.inf if is_impossible else round(log_marginal_sum - log_joint, _SCORE_DECIMALS)
    return ConflictResult(score, conflicts, inconsistent_nodes)


def _get_log2_evidence(beliefs: Beliefs) -> float:
    if beliefs.log_evidence is not None:
        return beliefs.log_evidence / math.log(2)

    warnings = build_definition_warnings(beliefs.network)
    if warnings:
        raise ModelError(warnings[0])
    raise ModelError("There is no exact probability for these findings.")


def _format_expected_value(beliefs: Beliefs, name: str) -> str:
    """Return the node's mean and standard deviation, its mode, or "" if it is withheld."""
    if name in beliefs.densities:
        return format_mean_and_sd(*beliefs.moments(name))
    if name not in beliefs:
        return ""
    mode_index = int(beliefs.get_marginal(name).argmax())
    return beliefs.network[name].states[mode_index]
