"""`Project`, the immutable unit of saving and undo. Its edits keep all references consistent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from bnstudio.core.analysis.options import AnalysisConfig, Check, ReferenceMapper
from bnstudio.core.data.settings import SamplingOptions
from bnstudio.core.diagram.diagram import Diagram
from bnstudio.core.errors import EvidenceError, ModelError
from bnstudio.core.inference.methods import get_method
from bnstudio.core.inference.settings import DEFAULT_SLICE_COUNT, EngineOptions
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.conversion import get_node_type
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.edits import structure
from bnstudio.core.model.evidence import (
    Evidence,
    EvidenceLike,
    Finding,
    Likelihood,
    as_evidence,
    count_required_slices,
)
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.scale import Scale
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.model.variable_ref import VariableRef, format_slice_name
from bnstudio.core.tagging.options import TaggingConfig
from bnstudio.core.transforms import marginalisation
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.options import BaseOptions, replace_options
lazy from bnstudio.core.analysis.targets import Target, resolve_check_target


class TimelineOptions(BaseOptions, frozen=True, kw_only=True):
    """The length of the timeline. With `from_data`, `slices` follow the linked data's rows."""

    slices: Annotated[int, Meta(ge=0, le=10**8)] = DEFAULT_SLICE_COUNT
    from_data: bool = False


@dataclass(frozen=True, eq=False)
class StructureEdit:
    """A record of an edit to the arcs or states of `network_before`.

    `replay` repeats the edit, where comparing the two networks would not reveal it.
    """

    network_before: Network
    replay: Callable[[Network], Network] | None = None


@dataclass(frozen=True)
class Project:
    """A network with its diagram, evidence, scenarios and saved options. It is immutable.

    Attributes
    ----------
    network : Network
        The model.
    evidence : mapping
        The current findings, by node name, or by a key such as "Rain[0]" for a time slice.
    scenarios : mapping
        Named sets of evidence.
    engine : EngineOptions
        The inference method and its settings.
    warnings : tuple of str
        The problems that were found when the project was read from a file.
    structure_edits : tuple of StructureEdit, or None
        A log from which `definition_switching` updates the definitions that it stores. It is not
        saved, and nothing is logged while it is None.
    """

    network: Network = field(default_factory=Network)
    diagram: Diagram = field(default_factory=Diagram)
    evidence: Evidence = field(default_factory=dict)
    scenarios: Mapping[str, Evidence] = field(default_factory=dict)
    learning_config: LearningConfig = field(default_factory=LearningConfig)
    tagging: TaggingConfig = field(default_factory=TaggingConfig)
    timeline: TimelineOptions = field(default_factory=TimelineOptions)
    analysis: AnalysisConfig = field(default_factory=AnalysisConfig)
    warnings: tuple[str, ...] = field(default=(), compare=False)
    engine: EngineOptions = field(default_factory=EngineOptions)
    sampling: SamplingOptions = field(default_factory=SamplingOptions)
    structure_edits: tuple[StructureEdit, ...] | None = field(
        default=None, compare=False, repr=False
    )

    def __post_init__(self) -> None:
        get_method(self.engine.method)  # Raises BnError for an unknown method.

    def with_network(self, network: Network) -> Project:
        """Replace the network, and update everything that refers to its nodes.

        Parameters
        ----------
        network
            An edited version. Its nodes are matched to the old ones by id, or else by name.

        Returns
        -------
        Project
            A copy whose evidence, scenarios, diagram and options follow renamed nodes, and drop
            their references to removed nodes and states.
        """
        successors = _match_nodes(self.network, network)

        def transfer_evidence(evidence: Evidence) -> Evidence:
            transferred: dict[str, Finding] = {}
            for key, finding in evidence.items():
                ref = self.network.resolve_key(key)
                if successor := successors.get(ref.name):
                    old_node = self.network[ref.name]
                    transferred |= _transfer_finding(finding, ref, old_node, successor, network)
            return transferred

        def map_rule_reference(name: str, state: str) -> tuple[str, str] | None:
            successor = successors.get(name)
            return (successor.name, state) if successor and state in successor.states else None

        def map_analysis_reference(key: str, state: str) -> tuple[str, str]:
            ref = self.network.resolve_key(key)
            if ref.name not in successors:
                return key, state
            return ref._replace(name=successors[ref.name].name).format_name(), state

        learning_config = self.learning_config
        if learning_config != LearningConfig():
            for name in self.network:
                new_name = successors[name].name if name in successors else None
                learning_config = learning_config.with_node_renamed(name, new_name)

        structure_edits = self.structure_edits
        if structure_edits is not None and (
            network.arcs != self.network.arcs or network.temporal_arcs != self.network.temporal_arcs
        ):
            structure_edits = self._append_structure_edit()
        return replace(
            self._with_evidence_mapped(transfer_evidence),
            network=network,
            diagram=self._update_diagram(network, successors),
            learning_config=learning_config,
            tagging=self.tagging.with_references_updated(map_rule_reference),
            analysis=self._update_analysis_config(network, map_analysis_reference),
            structure_edits=structure_edits,
        )

    @property
    def has_timeline_data(self) -> bool:
        """Whether the rows of the linked data are the first slices of the timeline."""
        return (
            self.network.is_temporal and self.timeline.from_data and bool(self.learning_config.path)
        )

    def with_timeline(self, **values: object) -> Project:
        """Return a copy with other values for fields of `TimelineOptions`."""
        return replace(self, timeline=replace_options(self.timeline, **values))

    def with_engine(self, **values: object) -> Project:
        """Return a copy with other values for fields of `EngineOptions`, such as `method`."""
        return replace(self, engine=replace_options(self.engine, **values))

    def with_sampling(self, **values: object) -> Project:
        """Return a copy with other values for fields of `SamplingOptions`."""
        return replace(self, sampling=replace_options(self.sampling, **values))

    def get_slice_count(self, data_row_count: int = 0) -> int:
        """Return the number of slices that the timeline, the evidence and the scenarios need."""
        return max(
            data_row_count + self.timeline.slices,
            1,
            *map(count_required_slices, (self.evidence, *self.scenarios.values())),
        )

    def get_finding_key(self, name: str, slice_index: int) -> str:
        """Return a node's key in `evidence`, which includes the slice in a temporal network."""
        if self.network.is_temporal and name in self.network:
            return format_slice_name(name, slice_index)
        return name

    def get_slice_evidence(self, slice_index: int) -> Evidence:
        """Return the findings of one slice, by node name."""
        if not self.network.is_temporal:
            return self.evidence
        keys = ((name, self.get_finding_key(name, slice_index)) for name in self.network)
        return {name: self.evidence[key] for name, key in keys if key in self.evidence}

    def with_node_position(self, name: str, x: float, y: float) -> Project:
        """Return a copy in which the centre of the node `name` is at (`x`, `y`)."""
        return self.with_diagram(self.diagram.with_node_positions({self.network[name].id: (x, y)}))

    def with_scale(self, name: str, scale: Scale, states: Sequence[str] = ()) -> Project:
        """Give a node numeric states.

        Parameters
        ----------
        name
            The node's name.
        scale
            The values or intervals. If the node already has numeric states, each new interval takes
            its probability from the old states that it overlaps.
        states
            A name for each state. By default they are generated from `scale`. If the names are
            unchanged, the probabilities are kept, and marked for review.

        Returns
        -------
        Project
            A copy in which CPTs, evidence and scenarios follow the new states.
        """
        node = self.network[name]
        new_states = tuple(states or scale.format_state_names())
        if len(new_states) != len(scale.bounds):
            raise ModelError(f"{name!r} needs a name for each of its {len(scale.bounds)} states.")
        if not (node.scale and scale.has_intervals):
            change = StateChange.from_edited_names(node.states, new_states)
            return self._with_new_domain(name, change, scale)
        if new_states == node.states:
            unreviewed_mask = node.unreviewed_mask
            if scale.bounds != node.scale.bounds and node.kind != "decision":
                unreviewed_mask = unreviewed_rows.ALL
            new_node = replace(node, scale=scale, unreviewed_mask=unreviewed_mask)
            return self.with_network(self.network.with_nodes(new_node))

        lower_bound, _ = min(scale.bounds)
        _, upper_bound = max(scale.bounds)
        midpoints = node.scale.finite_bounds.mean(axis=1)
        out_of_range_states = {
            state
            for state, midpoint in zip(node.states, midpoints, strict=True)
            if not lower_bound <= midpoint <= upper_bound
        }

        def drop_out_of_range(evidence: Evidence) -> Evidence:
            return {
                key: finding
                for key, finding in evidence.items()
                if self.network.resolve_key(key).name != name
                or getattr(finding, "state", None) not in out_of_range_states
            }

        change = node.scale.build_rebinning_change(node.states, scale, new_states)
        return self._with_evidence_mapped(drop_out_of_range)._with_new_domain(name, change, scale)

    def with_named_states(self, name: str, states: Sequence[str]) -> Project:
        """Give a node non-numeric `states`, matched to the old ones by name or else by index."""
        return self._with_new_domain(
            name, StateChange.from_edited_names(self.network[name].states, states), None
        )

    def with_tagging(self, **values: object) -> Project:
        """Return a copy with other values for fields of `TaggingConfig`, and check its rules."""
        tagging = replace_options(self.tagging, **values)
        for rule in tagging.rules:
            self.network[rule.node].get_state_index(rule.state)
        return replace(self, tagging=tagging)

    def get_linked_paths(self) -> list[str]:
        """Return the paths of the data, corpus and tagger files that the project links to."""
        links = self.learning_config.path, self.tagging.corpus, self.tagging.tagger
        return [link for link in links if link]

    def with_linked_paths_mapped(self, map_path: Callable[[str], str]) -> Project:
        """Return a copy with `map_path` applied to the path of each linked file."""

        def map_link(path: str) -> str:
            return map_path(path) if path else ""

        learning_config = self.learning_config.with_values(path=map_link(self.learning_config.path))
        tagging = msgspec.structs.replace(
            self.tagging, corpus=map_link(self.tagging.corpus), tagger=map_link(self.tagging.tagger)
        )
        return replace(self, learning_config=learning_config, tagging=tagging)

    def with_diagram(self, diagram: Diagram) -> Project:
        """Return a copy with another diagram."""
        return replace(self, diagram=diagram)

    def with_states(self, name: str, change: StateChange) -> Project:
        """Add, rename, reorder, merge or remove states of a node.

        Parameters
        ----------
        name
            The node's name.
        change
            The mapping from the old states to the new.

        Returns
        -------
        Project
            A copy in which CPTs, evidence, scenarios and options follow the new states.
        """
        edit = partial(marginalisation.change_node_states, name=name, change=change)
        network = edit(self.network)

        # The likelihood of a merged state is the mean of its parts', weighted by their priors.
        prior = None
        findings = (evidence.get(name) for evidence in (self.evidence, *self.scenarios.values()))
        if change.has_merges and any(isinstance(finding, Likelihood) for finding in findings):
            prior = marginalisation.compute_joint_prior(self.network, [name])

        def transfer_evidence(evidence: Evidence) -> Evidence:
            transferred = {}
            for key, finding in evidence.items():
                if self.network.resolve_key(key).name != name:
                    transferred[key] = finding
                elif (new_finding := finding.with_state_change(change, prior)) is not None:
                    transferred[key] = new_finding
            return transferred

        def map_rule_reference(node_name: str, state: str) -> tuple[str, str] | None:
            new_state = change.map_state(state) if node_name == name else state
            return (node_name, new_state) if new_state else None

        def map_analysis_reference(key: str, state: str) -> tuple[str, str]:
            if self.network.resolve_key(key).name == name and state in change.before:
                return key, change.map_state(state) or state
            return key, state

        learning_config = self.learning_config
        if learning_config.path:
            learning_config = learning_config.with_state_change(name, change)
        return replace(
            self._with_evidence_mapped(transfer_evidence),
            network=network,
            learning_config=learning_config,
            tagging=self.tagging.with_references_updated(map_rule_reference),
            analysis=self._update_analysis_config(network, map_analysis_reference),
            structure_edits=self._append_structure_edit(edit),
        )

    def without_arc(self, parent: str, child: str, keep: str | None = None) -> Project:
        """Remove an arc, marginalising `parent` out, or keeping the rows for its state `keep`."""
        edit = partial(marginalisation.remove_arc, parent=parent, child=child, keep=keep)
        project = self.with_network(edit(self.network))
        return replace(project, structure_edits=self._append_structure_edit(edit))

    def with_analysis(self, **values: object) -> Project:
        """Return a copy with other values for fields of `AnalysisConfig`."""
        return replace(self, analysis=replace_options(self.analysis, **values))

    def with_target(self, name: str, state: str | None = None) -> Project:
        """Set the default target of the analyses and the report.

        Parameters
        ----------
        name
            The node's name.
        state
            By default, the node's mean, its fault state, or the state that is not "no".

        Returns
        -------
        Project
            A copy with the target saved.
        """
        return self.with_analysis(
            target=name, state=Target.from_node(self.network, name, state).state
        )

    def with_check(self, check: Check) -> Project:
        """Add a check, which `bnstudio.check` and the window then run.

        Parameters
        ----------
        check
            A `Bound` or a `Trend`. Its node and its scenario must exist.

        Returns
        -------
        Project
            A copy with the check appended.
        """
        check = replace_options(check, state=resolve_check_target(check, self.network).state)
        if check.scenario:
            self.get_scenario(check.scenario)
        return self.with_analysis(checks=[*self.analysis.checks, check])

    def with_evidence(self, evidence: EvidenceLike) -> Project:
        """Replace the current evidence.

        Parameters
        ----------
        evidence
            As for `Engine.query`.

        Returns
        -------
        Project
            A copy with the validated findings.
        """
        return replace(self, evidence=as_evidence(self.network, evidence))

    def get_scenario(self, name: str) -> Evidence:
        """Return the evidence of the scenario `name`, or raise `ModelError`."""
        if name not in self.scenarios:
            choices = f"Choose from {format_list(map(repr, self.scenarios))}."
            hint = choices if self.scenarios else "The project has none."
            raise ModelError(f"There is no scenario called {name!r}. {hint}")
        return self.scenarios[name]

    def with_scenario(self, name: str, evidence: EvidenceLike) -> Project:
        """Add a scenario, or replace the one with the same name.

        Parameters
        ----------
        name
            The scenario's name.
        evidence
            As for `Engine.query`.

        Returns
        -------
        Project
            A copy with the scenario. The current evidence is unchanged.
        """
        if not name.strip():
            raise ModelError("A scenario needs a name.")
        return replace(
            self, scenarios={**self.scenarios, name: as_evidence(self.network, evidence)}
        )

    def without_scenario(self, name: str) -> Project:
        """Return a copy without the scenario `name`."""
        scenarios = dict(self.scenarios)
        scenarios.pop(name, None)
        return replace(self, scenarios=scenarios)

    def with_scenario_renamed(self, old_name: str, new_name: str) -> Project:
        """Rename a scenario, also in the checks that use it."""
        if not new_name.strip() or (new_name != old_name and new_name in self.scenarios):
            raise ModelError("Each scenario needs a name of its own.")
        scenarios = {
            new_name if name == old_name else name: evidence
            for name, evidence in self.scenarios.items()
        }
        return replace(
            self,
            scenarios=scenarios,
            analysis=self.analysis.with_scenario_renamed(old_name, new_name),
        )

    def _append_structure_edit(
        self, replay: Callable[[Network], Network] | None = None
    ) -> tuple[StructureEdit, ...] | None:
        if self.structure_edits is None:
            return None
        return *self.structure_edits, StructureEdit(self.network, replay)

    def _with_new_domain(self, name: str, change: StateChange, scale: Scale | None) -> Project:
        """Change a node's states and scale. An unreviewed uniform CPT stays uniform."""
        project = self.with_network(structure.set_scale(self.network, name, None))
        project = project.with_states(name, change)
        old_node = self.network[name]
        new_node = replace(project.network[name], scale=scale or project.network[name].scale)
        if old_node.unreviewed_mask and old_node.has_cpt and not np.ptp(old_node.cpt.values):
            # Otherwise each added state would have probability zero.
            new_node = replace(new_node, definition=CPT.create_uniform(new_node.cpt.values.shape))
        return project.with_network(project.network.with_nodes(new_node))

    def _update_diagram(self, network: Network, successors: Mapping[str, Node]) -> Diagram:
        """Return the diagram without the nodes and arcs that `network` lacks."""
        diagram = self.diagram
        if not diagram.placements.keys() <= network.nodes_by_id.keys():
            new_ids = {self.network[name].id: node.id for name, node in successors.items()}
            placements = {
                new_ids[node_id]: placement
                for node_id, placement in diagram.placements.items()
                if node_id in new_ids
            }
            diagram = replace(diagram, placements=placements).without_empty_submodels()
        if diagram.arc_annotations:
            arcs = {(network[parent].id, network[child].id) for parent, child in network.arcs}
            annotations = {
                arc: annotation
                for arc, annotation in diagram.arc_annotations.items()
                if arc in arcs
            }
            diagram = replace(diagram, arc_annotations=annotations)
        return diagram

    def _update_analysis_config(
        self, network: Network, map_reference: ReferenceMapper
    ) -> AnalysisConfig:
        def is_valid_reference(key: str, state: str) -> bool:
            name = network.resolve_key(key).name
            return name in network and state in ("", *network[name].states)

        return self.analysis.with_references_updated(map_reference, is_valid_reference)

    def _with_evidence_mapped(self, map_evidence: Callable[[Evidence], Evidence]) -> Project:
        scenarios = {name: map_evidence(evidence) for name, evidence in self.scenarios.items()}
        return replace(self, evidence=map_evidence(self.evidence), scenarios=scenarios)


def _transfer_finding(
    finding: Finding, ref: VariableRef, old_node: Node, new_node: Node, network: Network
) -> Evidence:
    """Return the finding on `ref` as evidence for `new_node` in `network`, or no evidence."""
    # When a network gains or loses its temporal arcs, the findings that remain are slice 0's.
    if network.is_temporal:
        key = format_slice_name(new_node.name, ref.slice_index or 0)
    elif ref.slice_index:
        return {}
    else:
        key = new_node.name

    if old_node.is_continuous and new_node.scale:
        try:
            return as_evidence(network, {key: finding})  # The value becomes its interval.
        except EvidenceError:
            return {}
    if get_node_type(new_node) != get_node_type(old_node):
        return {}
    if new_node.states == old_node.states:
        return {key: finding}

    change = StateChange.arranging(old_node.states, new_node.states)
    changed_finding = finding.with_state_change(change, None)
    return {key: changed_finding} if changed_finding else {}


def _match_nodes(old_network: Network, new_network: Network) -> dict[str, Node]:
    """Return the new node for each old name that has one: by id, or else by name."""
    successors = {}
    for node in old_network.nodes:
        if node.id in new_network.nodes_by_id:
            successors[node.name] = new_network.nodes_by_id[node.id]
        elif node.name in new_network and new_network[node.name].id not in old_network.nodes_by_id:
            successors[node.name] = new_network[node.name]
    return successors
