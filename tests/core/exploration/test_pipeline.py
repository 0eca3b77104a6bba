import numpy as np
import pytest

import bnstudio as bn
from bnstudio.core.exploration.projections import EXPLORATION_METHODS
from bnstudio.core.reports.exploration import build_exploration_view


@pytest.mark.parametrize("method", ["k-means", "mixture"])
def test_cluster_column_can_be_learned_by_a_network(clustered_table, method):
    table = bn.explore(clustered_table, method, count=3).extended().table
    network = bn.learn(table, method="naive-bayes", target="Cluster").network
    beliefs = bn.Engine(network).query({"kind": "b"})
    assert beliefs["Cluster"]["Cluster 2"] > 0.98


@pytest.mark.parametrize("method", EXPLORATION_METHODS)
def test_missing_values_labels_and_constant_columns_are_handled(clustered_table, method, tmp_path):
    table = clustered_table.assign(
        constant=1.5,
        flag=np.arange(len(clustered_table)) % 2 == 0,
        name="$" + clustered_table["kind"] + "^$",  # Invalid if it were parsed as mathtext.
    )
    table.loc[::7, "x1"] = np.nan

    result = bn.explore(table, method, ["x0", "x1", "constant", "flag"], by="name")

    assert np.isfinite(result.scores).all()
    for colour_column in ("name", "x1"):
        figure_path = tmp_path / f"{colour_column}.png"
        build_exploration_view(result, colour_column).save_figure(figure_path)
        assert figure_path.read_bytes().startswith(b"\x89PNG")


def test_extended_table_keeps_decimal_commas(tmp_path):
    input_path = tmp_path / "input.csv"
    output_path = tmp_path / "output.csv"
    rows = [f"1,{100 + 7 * index};{index**2 % 17},5\n" for index in range(30)]
    input_path.write_text("a;b\n" + "".join(rows))

    bn.explore(bn.read_table(input_path)).extended().save(output_path)

    assert output_path.read_text().splitlines()[2].startswith("1,107;1,5;")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 9}, "from 1 to 3"),
        ({"method": "fisher"}, "labels"),
    ],
)
def test_option_that_the_data_cannot_support_is_rejected(clustered_table, options, message):
    with pytest.raises(bn.DataError, match=message):
        bn.explore(clustered_table, **options)


def test_unknown_method_is_rejected(clustered_table):
    with pytest.raises(bn.BnError, match="'tsne' is not valid"):
        bn.explore(clustered_table, "tsne")
