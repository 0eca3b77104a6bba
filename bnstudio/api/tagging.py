"""The public functions for conditional random fields (CRFs) over text and over table columns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bnstudio.api.keywords import ColumnSettingsLike, get_keyword_values, resolve_learning_inputs
from bnstudio.core.data.table_builder import TableLike, as_table
from bnstudio.core.operations.tagging import load_feature_templates
from bnstudio.core.project.project import Project
from bnstudio.core.tagging.corpus import Corpus
from bnstudio.core.tagging.corpus_files import read_corpus
from bnstudio.core.tagging.options import Optimiser, TaggingConfig, TrainingOptions
from bnstudio.core.tagging.scoring import TaggerScore, score_tagger_task, validate_tagger_task
from bnstudio.core.tagging.tagger import Tagger
from bnstudio.core.tagging.tagger_files import load_linked_tagger
from bnstudio.core.tagging.templates import TemplateSet
from bnstudio.core.tagging.training import TrainingResult, train_tagger_task
from bnstudio.core.utils.options import replace_options
from bnstudio.core.utils.path_types import PathLike
from bnstudio.core.utils.tasks import run_task
lazy from bnstudio.core.evaluation.prediction import AugmentedTable
lazy from bnstudio.core.tagging.evidence_extraction import (
    FindingProposal,
    extract_findings_task,
    propose_findings_task,
)
lazy from bnstudio.core.tagging.multi_output import (
    MultiOutputPredictions,
    predict_multi_output_task,
)

type CorpusLike = Corpus | PathLike | Iterable[Iterable[Sequence[str]]]


def train_tagger(
    corpus: CorpusLike,
    *,
    templates: PathLike = "default",
    penalty: float | Mapping[str, float] | None = None,
    optimiser: Optimiser | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
) -> TrainingResult:
    """Train a linear-chain CRF on a tagged corpus.

    Parameters
    ----------
    corpus : Corpus, path or list of sentences
        The training data. A path names a column file. A sentence is a list of tuples that start
        with the word and end with its tag, such as ``("Oil", "B-PROBLEM")``.
    templates : str or path, default "default"
        The feature templates: the preset "default" or "chunking", or a file.
    penalty : float or mapping, optional
        Coefficient of the L2 penalty on the weights: a value by template group, or a single value
        for the groups that have none of their own. By default, as the templates state.
    optimiser : {"lbfgs", "cg"}, default "lbfgs"
        L-BFGS, or conjugate gradients.
    max_iterations : int, default 1000
        Maximum number of optimiser iterations.
    tolerance : float, default 1e-5
        Relative decrease in the loss over ten iterations that ends training.

    Returns
    -------
    TrainingResult
        The `tagger`, with `iterations`, `converged` and `warnings`.

    Raises
    ------
    FileError
        If the corpus or the templates cannot be read.
    DataError
        If no sentence is fully tagged.
    BnError
        If an option is not valid.
    """
    template_set, options = _resolve_training_inputs(locals())
    return run_task(train_tagger_task(_as_corpus(corpus), template_set, options))


def score_tagger(tagger: Tagger, corpus: CorpusLike) -> TaggerScore:
    """Score a tagger against a tagged corpus.

    Parameters
    ----------
    tagger : Tagger
        A tagger from `train_tagger` or `load_tagger`.
    corpus : Corpus, path or list of sentences
        The sentences with their true tags. See `train_tagger`.

    Returns
    -------
    TaggerScore
        The token `accuracy`, the `f1` score, the metrics of each of the `labels`, the `confusion`
        matrix and the `mistakes`.

    Raises
    ------
    DataError
        If no sentence is fully tagged.
    """
    return run_task(score_tagger_task(tagger, _as_corpus(corpus)))


def validate_tagger(
    corpus: CorpusLike,
    *,
    templates: PathLike = "default",
    penalty: float | Mapping[str, float] | None = None,
    optimiser: Optimiser | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
) -> TaggerScore:
    """Train a tagger on four fifths of a corpus, and score it on the other fifth.

    Parameters
    ----------
    corpus : Corpus, path or list of sentences
        The tagged sentences. Copies of one sentence stay on the same side of the split.
    templates, penalty, optimiser, max_iterations, tolerance : optional
        Options for training. See `train_tagger`.

    Returns
    -------
    TaggerScore
        The score on the held-out sentences. See `score_tagger`.

    Raises
    ------
    DataError
        If there are fewer than five distinct tagged sentences.
    BnError
        If an option is not valid.
    """
    template_set, options = _resolve_training_inputs(locals())
    return run_task(validate_tagger_task(_as_corpus(corpus), template_set, options))


def propose_findings(project: Project, text: str) -> list[FindingProposal]:
    """Extract findings from a text with a project's tagger and rules.

    Parameters
    ----------
    project : Project
        A project that links to a tagger, and has rules that map tagged spans to findings.
    text : str
        The text, such as a report.

    Returns
    -------
    list of FindingProposal
        The findings in order of appearance, each with its `node`, `state`, `words` and
        `confidence`.

    Raises
    ------
    BnError
        If the project has no tagger, or its file cannot be read.
    """
    tagger = load_linked_tagger(project.tagging)
    [proposals] = run_task(propose_findings_task(tagger, project.tagging.rules, [text]))
    return proposals


def extract_findings(project: Project, data: TableLike, column: str) -> AugmentedTable:
    """Extract findings from a column of text with a project's tagger and rules.

    Parameters
    ----------
    project : Project
        A project that links to a tagger, and has rules that map tagged spans to findings.
    data : DataTable, DataFrame or mapping of lists
        The table.
    column : str
        The column that has the text.

    Returns
    -------
    AugmentedTable
        The `table` with a column for each node that the rules name. If it had that column, only
        the empty cells are filled. An uncertain or contradicted finding is left missing.

    Raises
    ------
    BnError
        If the project has no tagger, or the table has no such column.
    """
    tagger = load_linked_tagger(project.tagging)
    return run_task(extract_findings_task(tagger, project.tagging.rules, as_table(data), column))


def predict_together(
    data: TableLike,
    targets: Sequence[str],
    new: TableLike | None = None,
    *,
    links: Sequence[tuple[str, str]] | None = None,
    penalty: float | None = None,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
    seed: int | None = None,
) -> MultiOutputPredictions:
    """Predict several related columns jointly from the other columns, with a CRF.

    An option that is None takes its value from `settings`, or else has its default.

    Parameters
    ----------
    data : DataTable, DataFrame or mapping of lists
        The training data. Only the rows that have every target are learned from.
    targets : sequence of str
        The two or more columns to predict.
    new : DataTable, DataFrame or mapping of lists, optional
        The rows to predict. By default, those of `data`.
    links : sequence of (str, str), optional
        Pairs of targets that depend directly on each other. By default a tree is learned.
    penalty : float, default 1
        Coefficient of the L2 penalty on the weights.
    settings, columns, sequence : optional
        Saved options, and how to interpret the columns. See `fit`.
    seed : int, default 0
        Random seed for choosing the held-out rows.

    Returns
    -------
    MultiOutputPredictions
        The `predicted` states by target, and the `links`. `together` and `separately` are the
        fractions of held-out rows in which every target was right, with and without the links.

    Raises
    ------
    DataError
        If there are too few targets or complete rows, or a link does not join two targets.
    BnError
        If an option is not valid.
    """
    table, config = resolve_learning_inputs(data, locals(), "fit", "together")
    new_table = None if new is None else as_table(new)
    return run_task(predict_multi_output_task(table, config, new_table))


def _as_corpus(corpus: CorpusLike) -> Corpus:
    if isinstance(corpus, Corpus):
        return corpus
    if isinstance(corpus, str | os.PathLike):
        return read_corpus(corpus, layout="columns")
    return Corpus.from_sentences(corpus)


def _resolve_training_inputs(arguments: Mapping[str, Any]) -> tuple[TemplateSet, TrainingOptions]:
    """Return the templates and the options that the arguments of `train_tagger` specify."""
    config = TaggingConfig()
    template_set = load_feature_templates(config, arguments["templates"], arguments["penalty"])
    options = replace_options(config.training, **get_keyword_values(arguments, TrainingOptions))
    return template_set, options
