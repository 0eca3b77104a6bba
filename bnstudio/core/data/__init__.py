"""Tabular data: reading, type inference, discretisation, encoding and writing.

Data pass through three representations:

1. `table.DataTable` has the cells of a file (`readers`) or a DataFrame (`table_builder`).
2. `column_parser.ParsedColumn` interprets one column under the user's `settings`.
3. `encoding.EncodedDataset` has a state index for each node of a network and each row.
"""
