"""A sample table, and helpers that read and write files in the current directory."""

import csv
from pathlib import Path
from typing import NamedTuple

import bnstudio as bn
from bnstudio.core.data.encoding import encode_table, with_column_nodes
from bnstudio.core.data.table_builder import as_table

HEADER = ["Café", "size", "ok"]
ROWS = [
    [["dark roast", "mild", "été"][i % 3], f"{i * 1.25:.2f}", ["yes", "no", "", "yes"][i % 4]]
    for i in range(30)
]


class Interpretation(NamedTuple):
    """The inferred states of each usable column, and each of those columns' state indices."""

    states: dict[str, tuple[str, ...]]
    codes: list[list[int]]


def interpret_data(data, **settings_by_column):
    """Infer a node for each column of a table, a DataFrame or a mapping, and encode the rows."""
    table = as_table(data)
    network = with_column_nodes(table, bn.Network(), settings_by_column)
    dataset = encode_table(table, network, settings_by_column)
    states = {node.name: node.states for node in network.nodes}
    return Interpretation(states, dataset.codes.tolist())


def format_rows(rows=(HEADER, *ROWS), separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def read_content(content, file_name="data.txt", **options):
    """Write text or bytes to a file, and read it as a table."""
    if isinstance(content, str):
        content = content.encode()
    Path(file_name).write_bytes(content)
    return bn.read_table(file_name, **options)


def read_csv_rows(path="out.csv", separator=","):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, delimiter=separator))


def read_csv_column(index, path="out.csv"):
    return [row[index] for row in read_csv_rows(path)]


def fill_content(network, content, output_path="out.csv"):
    """Fill the missing values of a CSV file with `content`, and return the output's bytes."""
    bn.fill(network, read_content(content, "in.csv")).save(output_path)
    return Path(output_path).read_bytes()
