"""The public names. Each is imported on first use, so that a script loads only what it calls."""

lazy from bnstudio.api.analysis import independences
lazy from bnstudio.api.data import ability, compare, explore, recommend, standings
lazy from bnstudio.api.export import render, report
lazy from bnstudio.api.learning import (
    bayes_factor,
    cross_validate,
    fill,
    fit,
    learn,
    marginal_likelihood,
    predict,
)
lazy from bnstudio.api.tagging import (
    extract_findings,
    predict_together,
    propose_findings,
    score_tagger,
    train_tagger,
    validate_tagger,
)
lazy from bnstudio.api.temporal import template, timeline
lazy from bnstudio.core.analysis.arc_strength import arc_strengths
lazy from bnstudio.core.analysis.conflict import conflict
lazy from bnstudio.core.analysis.decision_thresholds import flips
lazy from bnstudio.core.analysis.diagnosis import diagnose, what_to_observe
lazy from bnstudio.core.analysis.evidence_attribution import explain
lazy from bnstudio.core.analysis.independence import markov_blanket, separation
lazy from bnstudio.core.analysis.options import Bound, Trend
lazy from bnstudio.core.analysis.sensitivity import sensitivity
lazy from bnstudio.core.analysis.uncertainty import uncertainty
lazy from bnstudio.core.data.readers import read_table
lazy from bnstudio.core.elicitation.interpolation import interpolate
lazy from bnstudio.core.errors import (
    BnError,
    CycleError,
    DataError,
    EvidenceError,
    FileError,
    FormulaError,
    ImpossibleEvidenceError,
    LimitError,
    ModelError,
    NeedsBinsError,
)
lazy from bnstudio.core.formats import load, save
lazy from bnstudio.core.formats.workbook_reader import pool_workbooks
lazy from bnstudio.core.formats.workbook_writer import save_workbook
lazy from bnstudio.core.inference.beliefs import Beliefs
lazy from bnstudio.core.inference.comparison import compare_engines, compare_scenarios
lazy from bnstudio.core.inference.decisions.value_of_information import value_of_information
lazy from bnstudio.core.inference.engine import Engine
lazy from bnstudio.core.inference.simulation import sample, save_sample
lazy from bnstudio.core.inference.temporal.query import stationary
lazy from bnstudio.core.model.decisions import decision_order, order_decisions
lazy from bnstudio.core.model.edits.annotations import mark_fault, mark_test, set_experience
lazy from bnstudio.core.model.edits.definitions import (
    add_continuous,
    add_decision,
    add_utility,
    set_deterministic,
    set_formula,
    set_gaussian,
    set_noisy_max,
    set_ranked,
    set_weight,
    to_table,
)
lazy from bnstudio.core.model.edits.structure import (
    add_arc,
    add_node,
    lock,
    rename_node,
    reorder_parents,
    set_scale,
    set_table,
)
lazy from bnstudio.core.model.evidence import Do, Likelihood, Observed, RuledOut, Soft
lazy from bnstudio.core.model.network import Network
lazy from bnstudio.core.model.node import Node
lazy from bnstudio.core.model.scale import Scale
lazy from bnstudio.core.model.state_change import StateChange
lazy from bnstudio.core.model.unrolling import unroll
lazy from bnstudio.core.operations.review import check, diff
lazy from bnstudio.core.project.layout import laid_out
lazy from bnstudio.core.project.project import Project
lazy from bnstudio.core.project.submodels import collapse, group, ungroup
lazy from bnstudio.core.reports.convergence import save_convergence_plot
lazy from bnstudio.core.reports.cross_validation import save_validation_plot
lazy from bnstudio.core.tagging.corpus_files import read_corpus, save_corpus
lazy from bnstudio.core.tagging.inspection import strongest_features, why_tagged
lazy from bnstudio.core.tagging.options import Rule
lazy from bnstudio.core.tagging.tagger_files import load_tagger, save_tagger
lazy from bnstudio.core.transforms.arc_reversal import absorb_node, flip_arc, reverse_arc
lazy from bnstudio.core.transforms.discretisation import bin_node
lazy from bnstudio.core.transforms.marginalisation import remove_arc, remove_nodes
lazy from bnstudio.package_data import example

__all__ = [
    "Beliefs",
    "BnError",
    "Bound",
    "CycleError",
    "DataError",
    "Do",
    "Engine",
    "EvidenceError",
    "FileError",
    "FormulaError",
    "ImpossibleEvidenceError",
    "Likelihood",
    "LimitError",
    "ModelError",
    "NeedsBinsError",
    "Network",
    "Node",
    "Observed",
    "Project",
    "Rule",
    "RuledOut",
    "Scale",
    "Soft",
    "StateChange",
    "Trend",
    "ability",
    "absorb_node",
    "add_arc",
    "add_continuous",
    "add_decision",
    "add_node",
    "add_utility",
    "arc_strengths",
    "bayes_factor",
    "bin_node",
    "check",
    "collapse",
    "compare",
    "compare_engines",
    "compare_scenarios",
    "conflict",
    "cross_validate",
    "decision_order",
    "diagnose",
    "diff",
    "example",
    "explain",
    "explore",
    "extract_findings",
    "fill",
    "fit",
    "flip_arc",
    "flips",
    "group",
    "independences",
    "interpolate",
    "laid_out",
    "learn",
    "load",
    "load_tagger",
    "lock",
    "marginal_likelihood",
    "mark_fault",
    "mark_test",
    "markov_blanket",
    "order_decisions",
    "pool_workbooks",
    "predict",
    "predict_together",
    "propose_findings",
    "read_corpus",
    "read_table",
    "recommend",
    "remove_arc",
    "remove_nodes",
    "rename_node",
    "render",
    "reorder_parents",
    "report",
    "reverse_arc",
    "sample",
    "save",
    "save_convergence_plot",
    "save_corpus",
    "save_sample",
    "save_tagger",
    "save_validation_plot",
    "save_workbook",
    "score_tagger",
    "sensitivity",
    "separation",
    "set_deterministic",
    "set_experience",
    "set_formula",
    "set_gaussian",
    "set_noisy_max",
    "set_ranked",
    "set_scale",
    "set_table",
    "set_weight",
    "standings",
    "stationary",
    "strongest_features",
    "template",
    "timeline",
    "to_table",
    "train_tagger",
    "uncertainty",
    "ungroup",
    "unroll",
    "validate_tagger",
    "value_of_information",
    "what_to_observe",
    "why_tagged",
]
