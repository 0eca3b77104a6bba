"""The command `bnstudio tag`, whose actions train, apply and examine taggers."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from bnstudio.cli import arguments, output
from bnstudio.cli.option_flags import add_option_flag, apply_option_flags
from bnstudio.core import formats
from bnstudio.core.errors import BnError
from bnstudio.core.operations.tagging import load_feature_templates
from bnstudio.core.tagging.corpus import Corpus
from bnstudio.core.tagging.corpus_files import (
    format_corpus,
    parse_corpus,
    read_corpus,
    read_linked_corpus,
    save_corpus,
)
from bnstudio.core.tagging.options import Rule, TaggingConfig, TrainingOptions
from bnstudio.core.tagging.templates import TEMPLATE_PRESETS
from bnstudio.core.utils.file_io import get_format_suffix, read_text
from bnstudio.core.utils.formatting import format_percent
from bnstudio.core.utils.output_policy import PROJECT_SUFFIX
lazy from bnstudio.core.data.readers import read_table
lazy from bnstudio.core.tagging.evidence_extraction import (
    extract_findings_task,
    get_accepted_findings,
    propose_findings_task,
)
lazy from bnstudio.core.tagging.inspection import FeatureWeight, strongest_features, why_tagged
lazy from bnstudio.core.tagging.scoring import TaggerScore, score_tagger_task, validate_tagger_task
lazy from bnstudio.core.tagging.tagger import Tagger
lazy from bnstudio.core.tagging.tagger_files import load_linked_tagger, load_tagger, save_tagger
lazy from bnstudio.core.tagging.training import train_tagger_task

_PATH_PATTERN = re.compile(
    r"""
    \S*[/\\]\S*                     # One word with a directory separator,
    | \S*\w\.[a-z]{2,6}             # or with any extension;
    | .*\w\.(txt|tsv|conllu?|gz)    # or several words with a corpus's extension.
    """,
    re.VERBOSE,
)


def register_commands(commands: arguments.Subparsers) -> None:
    """Add the command `tag` and its actions to the parser."""
    description = "Train, apply and examine taggers of text."
    tag_parser = commands.add_parser("tag", help=description, description=description)
    actions = tag_parser.add_subparsers(metavar="ACTION", required=True)

    parser = arguments.add_command(actions, "train", run_train, reads_network=False)
    _add_corpus_arguments(parser)
    _add_training_arguments(parser)
    parser.add_argument("-o", "--out", required=True, metavar="MODEL", help="the tagger file")

    parser = arguments.add_command(actions, "apply", run_apply, reads_network=False)
    _add_model_argument(parser)
    _add_text_argument(parser)
    parser.add_argument("-o", "--out", help="write the tagged text to this file")
    add_option_flag(parser, TaggingConfig, "layout")
    parser.add_argument(
        "--best", type=int, metavar="N", help="list each sentence's N most probable tag sequences"
    )

    parser = arguments.add_command(actions, "score", run_score, reads_network=False)
    _add_model_argument(parser)
    _add_corpus_arguments(parser)
    parser.add_argument("--errors", action="store_true", help="list the mistagged tokens")

    parser = arguments.add_command(actions, "validate", run_validate, reads_network=False)
    _add_corpus_arguments(parser)
    _add_training_arguments(parser)
    parser.add_argument("--errors", action="store_true", help="list the mistagged tokens")

    parser = arguments.add_command(actions, "inspect", run_inspect, reads_network=False)
    _add_model_argument(parser)
    parser.add_argument("--why", metavar="TEXT", help="explain each tag of this text")
    parser.add_argument(
        "--top", type=int, default=8, metavar="N", help="features to list (default: %(default)s)"
    )

    parser = arguments.add_command(actions, "findings", run_findings, reads_network=False)
    parser.add_argument("project", metavar="PROJECT", help="a project with a tagger and its rules")
    _add_text_argument(parser)
    parser.add_argument("--column", help="TEXT is a table, and this column has the text")
    parser.add_argument("-o", "--out", help="with --column, a .csv or .tsv file")


def _add_model_argument(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a tagger, or a project that links to one")


def _add_text_argument(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="a file, or the text itself")


def _add_corpus_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        metavar="CORPUS",
        help="a CoNLL column file, CoNLL-U, or a project that links to one",
    )
    add_option_flag(parser, TaggingConfig, "tag_column", metavar="N")


def _add_training_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--templates",
        metavar="NAME_OR_FILE",
        help=f"the feature templates: {', '.join(TEMPLATE_PRESETS)} or a file",
    )
    parser.add_argument(
        "--penalty",
        dest="penalties",
        type=_parse_penalty,
        action="append",
        default=[],
        metavar="[GROUP=]WEIGHT",
        help="coefficient of the L2 penalty on the weights",
    )
    add_option_flag(parser, TrainingOptions, "optimiser", "--optimiser", "--optimizer")
    add_option_flag(parser, TrainingOptions, "max_iterations")
    add_option_flag(parser, TrainingOptions, "tolerance")


def _parse_penalty(text: str) -> tuple[str, float]:
    """Parse [GROUP=]WEIGHT. The group is "", the default group, if it is omitted."""
    group, _, weight = text.rpartition("=")
    try:
        return group.strip(), float(weight)
    except ValueError:
        raise ArgumentTypeError(f"expected NUMBER or GROUP=NUMBER, not {text!r}") from None


def run_train(args: Namespace) -> None:
    """Train a tagger on a tagged corpus."""
    corpus, config = _read_corpus_and_config(args)
    templates = load_feature_templates(config, args.templates, dict(args.penalties))
    training = output.run_with_progress(train_tagger_task(corpus, templates, config.training))
    save_tagger(training.tagger, args.out)

    result = {
        "tags": training.tagger.tags,
        "iterations": training.iterations,
        "converged": training.converged,
        "loss": training.loss_history[-1],
    }
    output.print_result(args, result, [training.describe()], training.warnings)


def run_apply(args: Namespace) -> None:
    """Tag plain text or a column file."""
    tagger = _load_model(args.model)
    tagging = output.run_with_progress(tagger.tag_corpus_task(_read_text_to_tag(args, tagger)))
    corpus = tagging.corpus

    sentences = []
    lines = []
    for index, words in enumerate(corpus.words):
        sentence: dict[str, object] = {
            "tokens": words,
            "tags": corpus.tags[index],
            "confidence": tagging.confidence[index].tolist(),
        }
        if args.best is not None:
            tag_sequences = tagger.best(tagger.get_sentence_cells(corpus, index), args.best)
            sentence["best"] = [sequence._asdict() for sequence in tag_sequences]
            lines.append(" ".join(words))
            for tags, probability in tag_sequences:
                lines.append(f"{format_percent(probability):>8}  {' '.join(tags)}")
        sentences.append(sentence)

    if args.out:
        save_corpus(corpus, args.out)
    elif not lines:
        lines = format_corpus(corpus).split("\n")[:-1]
    output.print_result(args, {"sentences": sentences}, lines, tagging.warnings)


def _read_text_to_tag(args: Namespace, tagger: Tagger) -> Corpus:
    layout = apply_option_flags(args, TaggingConfig()).layout
    if _is_path(args.text):
        return read_corpus(args.text, "", layout, tagger.known_words)
    if layout == "columns":
        raise BnError(f"--layout columns applies only to a file, and {args.text!r} is not one.")
    return parse_corpus(args.text, "text", tagger.known_words)


def run_score(args: Namespace) -> None:
    """Score a tagger against a tagged corpus."""
    tagger = _load_model(args.model)
    corpus, _ = _read_corpus_and_config(args)
    score = output.run_with_progress(score_tagger_task(tagger, corpus))
    _print_score(args, score)


def run_validate(args: Namespace) -> None:
    """Train on four fifths of a corpus, and score on the rest."""
    corpus, config = _read_corpus_and_config(args)
    templates = load_feature_templates(config, args.templates, dict(args.penalties))
    score = output.run_with_progress(validate_tagger_task(corpus, templates, config.training))
    _print_score(args, score)


def _print_score(args: Namespace, score: TaggerScore) -> None:
    metrics_by_label = {
        label: {**counts.get_metrics(), "count": counts.true_count}
        for label, counts in score.labels.items()
    }
    result = {
        "accuracy": score.accuracy,
        **score.total_counts.get_metrics(),
        "labels": metrics_by_label,
        "tags": score.tags,
        "confusion": score.confusion.tolist(),
    }
    header, *rows = score.format_label_table()
    lines = [score.describe(), *output.format_table(header, rows)]

    if args.errors:
        result["errors"] = [mistake._asdict() for mistake in score.mistakes]
        mistake_rows = map(score.format_mistake_row, score.mistakes)
        lines += ["", *output.format_table(score.MISTAKE_HEADINGS, mistake_rows)]
    output.print_result(args, result, lines, score.warnings)


def run_inspect(args: Namespace) -> None:
    """List each tag's strongest features, or the features behind each tag of a text."""
    if args.top < 1:
        raise BnError(f"--top must be at least 1, not {args.top}.")

    tagger = _load_model(args.model)
    features_by_tag = {tag: strongest_features(tagger, tag, args.top) for tag in tagger.tags}
    transitions = [list(map(output.to_json_number, row)) for row in tagger.transitions.tolist()]
    result: dict[str, object] = {
        "tags": tagger.tags,
        "transitions": transitions,
        "features": features_by_tag,
    }

    lines = []
    if args.why is None:
        for tag, features in features_by_tag.items():
            lines += _format_features(tag, features)
    else:
        explanations = []
        for words in tagger.apply(args.why).corpus.words:
            for index, word in enumerate(words):
                explanation = why_tagged(tagger, words, index)
                explanations.append({"token": word, **explanation._asdict()})
                heading = f"{word}: {explanation.describe()}"
                lines += _format_features(heading, explanation.reasons[: args.top])
        result["why"] = explanations
    output.print_result(args, result, lines, ())


def _format_features(heading: str, features: Sequence[FeatureWeight]) -> list[str]:
    return [heading, *(f"{weight:+8.2f}  {feature}" for feature, weight in features)]


def run_findings(args: Namespace) -> None:
    """Extract findings from a text, or from a table's column of text, by the project's rules."""
    if bool(args.column) != bool(args.out):
        raise BnError("--column and -o must be given together.")

    config = formats.load(args.project).tagging
    tagger = load_linked_tagger(config)
    if args.column:
        _write_column_findings(args, tagger, config.rules)
    else:
        _print_text_findings(args, tagger, config.rules)


def _write_column_findings(args: Namespace, tagger: Tagger, rules: Sequence[Rule]) -> None:
    task = extract_findings_task(tagger, rules, read_table(args.text), args.column)
    extracted = output.run_with_progress(task)
    extracted.save(args.out)
    result = {"out": args.out, "rows": len(extracted.table)}
    output.print_result(args, result, [], extracted.warnings)


def _print_text_findings(args: Namespace, tagger: Tagger, rules: Sequence[Rule]) -> None:
    text = read_text(args.text) if _is_path(args.text) else args.text
    [proposals] = output.run_with_progress(propose_findings_task(tagger, rules, [text]))

    result = {
        "findings": get_accepted_findings(proposals),
        "proposals": [asdict(proposal) for proposal in proposals],
    }
    rows = []
    for proposal in proposals:
        confidence = f"{format_percent(proposal.confidence)} {proposal.review_reason}"
        rows.append((proposal.node, proposal.state, confidence, proposal.words))
    lines = output.format_table(["Node", "State", "Confidence", "Words"], rows)
    output.print_result(args, result, lines, ())


def _is_path(text: str) -> bool:
    """Return whether `text` names a file or looks like a path.

    A mistyped path must be reported as a missing file instead of being tagged as text.
    """
    if not text:
        return False
    try:
        return Path(text).exists() or _PATH_PATTERN.fullmatch(text) is not None
    except OSError:  # The text is too long for a file name.
        return False


def _load_model(path: str) -> Tagger:
    """Load a tagger file, or the tagger that a project links to."""
    if get_format_suffix(path) == PROJECT_SUFFIX:
        return load_linked_tagger(formats.load(path).tagging)
    return load_tagger(path)


def _read_corpus_and_config(args: Namespace) -> tuple[Corpus, TaggingConfig]:
    """Read CORPUS, and return it with the config that the command's flags specify.

    If CORPUS is a project, the flags override its config, and its labels are applied.
    """
    if get_format_suffix(args.corpus) == PROJECT_SUFFIX:
        config = formats.load(args.corpus).tagging
    else:
        config = TaggingConfig(corpus=args.corpus, layout="columns")

    config = apply_option_flags(args, config)
    return config.apply_labels(read_linked_corpus(config)), config
