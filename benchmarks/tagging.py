"""CRF training and tagging against python-crfsuite, with the same features and penalty.

Usage: python -m benchmarks.tagging

Each library trains in a separate process, timed from its launch until the model is saved. For
CRFsuite that process is this module, with the arguments CORPUS PRESET MODEL.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy import pycrfsuite

import bnstudio as bn
from benchmarks.common import (
    KIB_PER_MIB,
    compute_median,
    get_corpus_path,
    print_header,
    print_row,
    time_call,
)
from bnstudio.core.tagging.templates import parse_templates, read_template_text

type Sentence = list[tuple[str, ...]]

WORKLOADS = {
    "CoNLL-2000, chunking": ("conll2000/{}.txt.gz", "chunking"),
    "CoNLL-2000, default": ("conll2000/{}.txt.gz", "default"),
    "French-Sequoia, default": ("ud/fr_sequoia-ud-{}.conllu.gz", "default"),
}
"""The corpus path, with a field for "train" or "test", and the template preset of each row."""
TRAINING_REPEATS = 3
TAGGING_REPEATS = 5


class TrainingRun(NamedTuple):
    """The measurements of one training process."""

    seconds: float
    iterations: int
    peak_memory_mb: float


def read_sentences(path: str) -> Iterator[Sentence]:
    """Yield the sentences of a corpus for CRFsuite. A token is its fields, with the tag last."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        blocks = file.read().strip().split("\n\n")

    for block in blocks:
        lines = block.split("\n")
        if "conllu" in path:
            # Keep FORM and UPOS. Comments and multiword tokens have no integer ID.
            rows = [line.split("\t") for line in lines]
            yield [(row[1], row[3]) for row in rows if row[0].isdigit()]
        else:
            yield [tuple(line.split(" ")) for line in lines]


def extract_attributes(tokens: Sentence, templates: Any) -> list[list[str]]:
    """Return bnstudio's attributes of each token as strings for CRFsuite.

    They are built a column at a time, which is the fastest way in Python.
    """
    token_count = len(tokens)
    columns = dict(zip(("word", "column2"), zip(*tokens, strict=True), strict=False))
    views = {view for template in templates for view, _ in template.terms}
    values_by_view = {view: view.transform_cells(columns[view.column]) for view in views}

    attributes: list[list[str]] = [[] for _ in tokens]
    for template_index, (terms, _) in enumerate(templates):
        # The template applies to the tokens for which every offset is inside the sentence.
        offsets = [0, *(offset for _, offset in terms)]
        start = -min(offsets)
        stop = max(token_count - max(offsets), 0)

        fields = [[str(template_index)] * token_count]
        for view, offset in terms:
            fields.append(values_by_view[view][start + offset : stop + offset])
        texts = map("|".join, zip(*fields, strict=False))
        for token_attributes, text in zip(attributes[start:stop], texts, strict=False):
            token_attributes.append(text)

    attributes[0].append("first")
    attributes[-1].append("last")
    return attributes


def load_templates(corpus_path: str, preset: str) -> tuple[Any, float]:
    """Return a preset's templates, expanded for the columns of a corpus, and its L2 penalty."""
    templates = parse_templates(read_template_text(preset))
    extra_columns = [] if "conllu" in corpus_path else ["column2"]
    return templates.expand_extra_columns(extra_columns), templates.get_penalty("")


def train_crfsuite(corpus_path: str, preset: str, model_path: str) -> None:
    """Train and save a CRFsuite model, and print its iteration count as JSON."""
    templates, penalty = load_templates(corpus_path, preset)
    trainer = pycrfsuite.Trainer(verbose=False)
    for tokens in read_sentences(corpus_path):
        tags = [token[-1] for token in tokens]
        trainer.append(extract_attributes(tokens, templates), tags)
    trainer.set_params({"c2": penalty})
    trainer.train(model_path)
    print(json.dumps({"iterations": len(trainer.logparser.iterations)}))


def run_training_process(module: str, *arguments: str) -> TrainingRun:
    """Run and measure a module that prints a JSON object with the key "iterations"."""
    command = [sys.executable, "-m", module, *arguments]
    start_time = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        iterations = json.loads(process.stdout.read())["iterations"]
        _, _, usage = os.wait4(process.pid, 0)
    return TrainingRun(time.perf_counter() - start_time, iterations, usage.ru_maxrss / KIB_PER_MIB)


def benchmark_training(
    corpus_path: str, preset: str, model_path: str, peer_model_path: str
) -> list[object]:
    """Train both libraries, and return the cells of a row of the training table."""
    arguments = ["tag", "train", corpus_path, "--templates", preset, "-o", model_path, "--json"]
    runs = sorted(run_training_process("bnstudio", *arguments) for _ in range(TRAINING_REPEATS))
    median_run = runs[len(runs) // 2]
    peer_run = run_training_process("benchmarks.tagging", corpus_path, preset, peer_model_path)
    return [*peer_run, *median_run, f"{peer_run.seconds / median_run.seconds:.1f}x"]


def measure_tagging(tag_corpus: Callable[[Any], Any], model_path: str) -> tuple[list[str], float]:
    """Return the tags that `tag_corpus` predicts, and its median speed in tokens a second.

    Each call gets a newly loaded tagger, so that no words are cached.
    """
    runs = [time_call(tag_corpus, bn.load_tagger(model_path)) for _ in range(TAGGING_REPEATS)]
    tags_by_sentence, _ = runs[0]
    tags = [*sentence_tags for sentence_tags in tags_by_sentence]
    return tags, len(tags) / compute_median(seconds for _, seconds in runs)


def benchmark_tagging(
    corpus_path: str, preset: str, model_path: str, peer_model_path: str
) -> list[object]:
    """Tag a corpus with both libraries, and return the cells of a row of the tagging table."""
    sentences = list(read_sentences(corpus_path))
    inputs = [[token[:-1] for token in sentence] for sentence in sentences]
    true_tags = [token[-1] for sentence in sentences for token in sentence]

    templates, _ = load_templates(corpus_path, preset)
    peer_tagger = pycrfsuite.Tagger()
    peer_tagger.open(peer_model_path)

    def tag_with_peer(_tagger: Any) -> Any:
        return [peer_tagger.tag(extract_attributes(tokens, templates)) for tokens in inputs]

    def tag_in_batch(tagger: Any) -> Any:
        return tagger.apply(inputs).tags

    def tag_each_sentence(tagger: Any) -> Any:
        return [tagger.tag(tokens) for tokens in inputs]

    peer_tags, peer_speed = measure_tagging(tag_with_peer, model_path)
    batch_tags, batch_speed = measure_tagging(tag_in_batch, model_path)
    _, sentence_speed = measure_tagging(tag_each_sentence, model_path)

    accuracies = [f"{np.equal(tags, true_tags).mean():.2%}" for tags in (peer_tags, batch_tags)]
    speeds = [
        f"{speed:,.0f} ({speed / peer_speed:.1f}x)" for speed in (batch_speed, sentence_speed)
    ]
    return [*accuracies, peer_speed, *speeds]


def main() -> None:
    """Print the training table and then the tagging table."""
    print_header(
        "Training", "CRFsuite s", "iterations", "MB", "bnstudio s", "iterations", "MB", "Ratio"
    )
    tagging_rows = []
    with tempfile.TemporaryDirectory() as directory:
        model_path = str(Path(directory, "bnstudio-model"))
        peer_model_path = str(Path(directory, "crfsuite-model"))
        for title, (path_pattern, preset) in WORKLOADS.items():
            train_path = str(get_corpus_path("sequences", path_pattern.format("train")))
            test_path = str(get_corpus_path("sequences", path_pattern.format("test")))
            print_row(title, *benchmark_training(train_path, preset, model_path, peer_model_path))
            cells = benchmark_tagging(test_path, preset, model_path, peer_model_path)
            tagging_rows.append([title, *cells])

    print_header(
        "Tagging", "CRFsuite right", "bnstudio right", "CRFsuite tokens/s", "`apply`", "`tag`"
    )
    for row in tagging_rows:
        print_row(*row)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        train_crfsuite(*sys.argv[1:])
    else:
        main()
