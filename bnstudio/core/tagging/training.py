"""Training a tagger on a tagged corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnstudio.core.errors import DataError
from bnstudio.core.tagging.column_imputation import fit_imputation_tables
from bnstudio.core.tagging.corpus import ID_COLUMN, WORD_COLUMN, Corpus
from bnstudio.core.tagging.features import AttributeEncoder, FeatureIndex, collect_column_transforms
from bnstudio.core.tagging.objective import (
    CRFObjective,
    LinearChainCRF,
    compute_preconditioner,
    count_tag_transitions,
)
from bnstudio.core.tagging.options import TrainingOptions
from bnstudio.core.tagging.schemes import MISSING_TAG, TagScheme
from bnstudio.core.tagging.tagger import Tagger
from bnstudio.core.tagging.templates import (
    EXTRA_COLUMN,
    TRANSITION_GROUP,
    FeatureTemplate,
    TemplateSet,
)
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import IntArray
from bnstudio.core.utils.formatting import format_count, format_list
from bnstudio.core.utils.optimisers import minimise_objective_task
from bnstudio.core.utils.tasks import Progress, Task


@dataclass(frozen=True)
class TrainingResult:
    """A trained tagger, and the course of its optimisation.

    Attributes
    ----------
    loss_history
        The penalised negative log-likelihood at the start and after each iteration.
    converged
        False if training stopped at the iteration limit.
    """

    tagger: Tagger
    loss_history: tuple[float, ...]
    converged: bool
    warnings: tuple[str, ...]

    @property
    def iterations(self) -> int:
        """The number of optimiser iterations."""
        return len(self.loss_history) - 1

    def describe(self) -> str:
        """Return a one-line summary of the tagger's size and of the optimisation."""
        outcome = "Converged" if self.converged else "Stopped"
        return (
            f"{self.tagger.summary}. {outcome} after {format_count(self.iterations, 'iteration')}, "
            f"at a loss of {self.loss_history[-1]:,.6g}."
        )


def train_tagger_task(
    corpus: Corpus, template_set: TemplateSet, options: TrainingOptions
) -> Task[TrainingResult]:
    """Train a linear-chain CRF on the fully tagged sentences of `corpus`."""
    yield Progress(0)
    corpus, warnings = _prepare_corpus(corpus)
    objective = build_objective(corpus, template_set)

    yield Progress(0)
    initial_parameters = np.zeros(len(objective.observed_counts))
    preconditioner = compute_preconditioner(objective.observed_counts)
    parameters, loss_history, has_converged = yield from minimise_objective_task(
        objective, initial_parameters, options, preconditioner
    )
    if not has_converged:
        iterations = format_count(len(loss_history) - 1, "iteration")
        warnings.append(f"Training had not converged after {iterations}.")

    tagger = _build_tagger(corpus, objective.build_model(parameters))
    return TrainingResult(tagger, loss_history, has_converged, tuple(warnings))


def build_objective(corpus: Corpus, template_set: TemplateSet) -> CRFObjective:
    """Extract the features of a fully tagged corpus, and return its loss function.

    A tag's code is its index among the sorted tags.
    """
    templates = template_set.expand_extra_columns(corpus.extra_columns)
    tags = sorted(corpus.tag_counts)
    columns = _resolve_input_columns(corpus, templates)
    limits.check_tagger_size(len(tags), corpus.token_count * len(templates))

    cells_by_column = {column: corpus.get_cells(column) for column in columns}
    encoder = AttributeEncoder.from_cells(templates, cells_by_column)
    keys = encoder.compute_keys(cells_by_column, corpus.sentence_offsets)
    tag_codes = _encode_tags(corpus, tags)
    feature_index, feature_counts = FeatureIndex.from_training_keys(
        encoder, keys, tag_codes, len(tags)
    )
    transition_counts = count_tag_transitions(tag_codes, corpus.sentence_offsets, len(tags))

    template_penalties = np.array(
        [template_set.get_penalty(template.group) for template in templates]
    )
    attribute_templates = encoder.find_template_indices(feature_index.attribute_keys)
    feature_penalties = template_penalties[attribute_templates][feature_index.weight_attributes]
    transition_penalties = np.full(
        len(transition_counts), template_set.get_penalty(TRANSITION_GROUP)
    )

    return CRFObjective(
        feature_index,
        blocks=list(feature_index.iter_blocks(keys, corpus.sentence_offsets)),
        observed_counts=np.concatenate([feature_counts, transition_counts], dtype=np.float64),
        transition_mask=TagScheme.from_tags(tags).build_transition_mask(tags),
        penalties=np.append(feature_penalties, transition_penalties),
    )


def select_fully_tagged(corpus: Corpus, purpose: str) -> tuple[Corpus, list[str]]:
    """Return the sentences that have no missing tag, and a warning if any were dropped.

    `purpose`, such as "train on", completes the error that is raised if none remain.
    """
    if not corpus.token_count:
        raise DataError(f"The corpus is empty, so there is nothing to {purpose}.")
    if not corpus.fully_tagged_indices:
        message = f"No sentence has a tag on every token, so there is nothing to {purpose}."
        if corpus.tag_counts.keys() - {MISSING_TAG}:
            message += " In the window, Enter accepts a sentence."
        raise DataError(message)

    warnings = []
    non_empty_count = sum(1 for tags in corpus.tags if tags)
    dropped_count = non_empty_count - len(corpus.fully_tagged_indices)
    if dropped_count:
        sentences = format_count(dropped_count, "sentence")
        warnings.append(f"Left out {sentences} with untagged tokens ({MISSING_TAG}).")
    return corpus.select_sentences(corpus.fully_tagged_indices), warnings


def _prepare_corpus(corpus: Corpus) -> tuple[Corpus, list[str]]:
    """Return the fully tagged sentences with invalid tag sequences repaired, and warnings."""
    corpus, warnings = select_fully_tagged(corpus, "train on")

    invalid_indices = _find_invalid_sentences(corpus)
    if invalid_indices:
        location = format_count(len(invalid_indices), "sentence")
        line_number = corpus.sentences[invalid_indices[0]].first_line_number
        if line_number:
            location += f", the first at line {line_number:,}"
        warnings.append(
            f"In {location}, a span does not start or end as the tagging scheme requires. Its tags "
            "were repaired for training."
        )
        repaired_tags = {
            index: corpus.scheme.repair_tags(corpus.tags[index]) for index in invalid_indices
        }
        corpus = corpus.with_tags(repaired_tags)

    if len(corpus.tag_counts) == 1:
        [tag] = corpus.tag_counts
        raise DataError(f"Every token has the tag {tag!r}, so there is nothing to learn.")
    return corpus, warnings


def _find_invalid_sentences(corpus: Corpus) -> list[int]:
    """Return the indices of the sentences with a transition that the corpus's scheme forbids."""
    tags = list(corpus.tag_counts)
    transition_mask = corpus.scheme.build_transition_mask(tags)
    boundary_code = len(tags)
    path = np.insert(_encode_tags(corpus, tags), corpus.sentence_offsets, boundary_code)

    is_allowed = transition_mask[path[:-1], path[1:]]
    sentence_indices = np.cumsum(path[:-1] == boundary_code) - 1
    invalid_indices: list[int] = np.unique(sentence_indices[~is_allowed]).tolist()
    return invalid_indices


def _encode_tags(corpus: Corpus, tags: Sequence[str]) -> IntArray:
    """Return the index in `tags` of each token's tag."""
    codes_by_tag = {tag: code for code, tag in enumerate(tags)}
    return np.array([codes_by_tag[tag] for tag in corpus.get_cells(corpus.tag_column)])


def _resolve_input_columns(corpus: Corpus, templates: Sequence[FeatureTemplate]) -> set[str]:
    """Return the columns that `templates` read, after checking that `corpus` has them."""
    columns = {transform.column for transform in collect_column_transforms(templates)}
    available_columns = [name for name in corpus.column_names if name != corpus.tag_column]
    missing_columns = sorted(columns - set(available_columns))
    if not templates:  # Every template read "extra", and expanded to nothing.
        missing_columns = [EXTRA_COLUMN]

    if missing_columns:
        raise DataError(
            f"The templates read {format_list(missing_columns)}, but besides its tags the corpus "
            f"has only {format_list(available_columns)}."
        )
    return columns


def _build_tagger(corpus: Corpus, model: LinearChainCRF) -> Tagger:
    words = corpus.get_cells(WORD_COLUMN)
    imputation_tables = {
        column: fit_imputation_tables(words, corpus.get_cells(column))
        for column in model.feature_index.encoder.column_names
        if column != WORD_COLUMN
    }
    input_columns = tuple(
        name for name in corpus.column_names if name not in (ID_COLUMN, corpus.tag_column)
    )
    return Tagger(
        tags=tuple(sorted(corpus.tag_counts)),
        model=model,
        input_columns=input_columns,
        imputation_tables=imputation_tables,
        tag_column="" if corpus.has_default_tag_column else corpus.tag_column,
    )
