"""Elicitation workbooks: writing them, and pooling the experts' answers."""

import openpyxl
import pytest
from pytest import approx

import bnstudio as bn
from tests.support import EDGE_CASE_NAMES, build_random_network

FIRST_CPT_ROW = 6


@pytest.fixture
def network():
    network = bn.add_node(bn.Network(), "Rain", table=[0.2, 0.8])
    return bn.add_node(network, "Wet", parents=["Rain"])


def write_answered_workbook(network, path, **sheets):
    """Save a workbook, overwrite each named sheet's CPT rows with `sheets`, and return `path`."""
    bn.save_workbook(network, path)
    workbook = openpyxl.load_workbook(path)
    for name, rows in sheets.items():
        for row_number, row in enumerate(rows, FIRST_CPT_ROW):
            for column, value in enumerate(row, 1):
                workbook[name].cell(row_number, column).value = value
    workbook.save(path)
    return path


@pytest.fixture(scope="module", params=range(5))
def edge_case_workbook(request, tmp_path_factory):
    """Return a random network with edge-case names, and the path of its workbook."""
    network = build_random_network(request.param, names=EDGE_CASE_NAMES)
    path = tmp_path_factory.mktemp("workbook") / "w.xlsx"
    bn.save_workbook(network, path)
    return network, path


def test_name_is_never_written_as_a_formula(edge_case_workbook):
    _, path = edge_case_workbook
    cells = [*row for sheet in openpyxl.load_workbook(path) for row in sheet]
    assert not any(cell.data_type == "f" and cell.value == "=SUM(A1)" for cell in cells)


def test_cpts_with_edge_case_names_survive_a_round_trip(edge_case_workbook):
    network, path = edge_case_workbook
    uniform_network = bn.Network()
    for name in network.topological_order:
        node = network[name]
        uniform_network = bn.add_node(uniform_network, name, node.states, node.parents)

    pooled = bn.pool_workbooks(uniform_network, [path])

    assert not pooled.warnings
    for name in network:
        assert pooled.network.table(name).values == approx(network.table(name).values)


@pytest.mark.parametrize("row", [[0.9, 0.1], [90, 10], ["90%", "10 %"], ["0,9", None], [None, 10]])
def test_probabilities_percentages_and_blanks_are_parsed(network, tmp_path, row):
    path = write_answered_workbook(
        network, tmp_path / "w.xlsx", Wet=[["no", None, None], ["yes", *row]]
    )
    wet = bn.pool_workbooks(network, [path]).network["Wet"]
    assert wet.cpt.values.ravel() == approx([0.9, 0.1, 0.5, 0.5])
    assert list(wet.unreviewed_mask) == [0, 1]


def test_weighted_pool_ignores_unedited_placeholder_rows(network, tmp_path):
    first = write_answered_workbook(
        network, tmp_path / "first.xlsx", Wet=[["yes", 0.9, 0.1], ["no", 0.1, 0.9]]
    )
    second = write_answered_workbook(network, tmp_path / "second.xlsx", Wet=[["yes", 0.6, 0.4]])
    pooled = bn.pool_workbooks(network, [first, second], weights=[2, 1])
    assert pooled.network.table("Wet").values[:, 0] == approx([0.8, 0.1])
    [row] = pooled.disagreements
    assert row.format_cells(pooled.expert_names) == ["Wet", "yes", "30%", "0.9, 0.1", "0.6, 0.4"]


def test_invalid_rows_are_skipped_with_a_warning(network, tmp_path):
    rows = [["yes", 0.9, 0.3], ["no", "lots", 0]]
    path = write_answered_workbook(network, tmp_path / "w.xlsx", Wet=rows)
    pooled = bn.pool_workbooks(network, [path])
    assert pooled.network == network
    assert "'Wet', row 6" in pooled.warnings[0]
    assert "'lots'" in pooled.warnings[1]


def test_outdated_sheet_gives_a_warning(network, tmp_path):
    path = write_answered_workbook(network, tmp_path / "w.xlsx", Wet=[["yes", 0.9, 0.3]])
    extended = bn.add_arc(bn.add_node(network, "Hose"), "Hose", "Wet")
    assert "changed since" in bn.pool_workbooks(extended, [path]).warnings[0]


def test_file_that_is_not_a_workbook_is_rejected(network, tmp_path):
    path = tmp_path / "w.xlsx"
    path.write_text("not a workbook")
    with pytest.raises(bn.FileError):
        bn.pool_workbooks(network, [path])


def test_unedited_row_never_overwrites_a_later_answer(network, tmp_path):
    first = write_answered_workbook(network, tmp_path / "first.xlsx", Wet=[["yes", 0.9, 0.1]])
    second = write_answered_workbook(network, tmp_path / "second.xlsx", Wet=[[], ["no", 0.3, 0.7]])
    network = bn.set_table(bn.pool_workbooks(network, [first]).network, "Rain", [0.4, 0.6])
    for paths in ([second], [first, second]):
        pooled = bn.pool_workbooks(network, paths).network
        assert pooled.table("Wet").rows[:, 0] == approx([0.9, 0.3])
        assert pooled.table("Rain").values[0] == approx(0.4)


def test_mixed_percentages_are_parsed_and_a_zero_row_is_skipped(tmp_path):
    network = bn.add_node(bn.add_node(bn.Network(), "A", "abc"), "Y", "xyz", ["A"])
    rows = [["a", "30%", 20, None], ["b", "30%", 20, 50], ["c", 0, 0, 0]]
    pooled = bn.pool_workbooks(
        network, [write_answered_workbook(network, tmp_path / "w.xlsx", Y=rows)]
    )
    assert pooled.network.table("Y").rows.ravel() == approx([0.3, 0.2, 0.5] * 2 + [1 / 3] * 3)
    assert "add up to 0" in pooled.warnings[0]


def test_off_state_of_a_noisy_or_gets_the_remaining_probability(network, tmp_path):
    network = bn.set_noisy_max(network, "Wet", {"Rain": 0.9})
    path = write_answered_workbook(network, tmp_path / "w.xlsx", Wet=[["Rain = yes", 0.7]])
    assert bn.pool_workbooks(network, [path]).network.table("Wet").rows[0] == approx([0.7, 0.3])
