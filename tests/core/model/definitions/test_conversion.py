import bnstudio as bn
from bnstudio.core.model.definitions.conversion import set_node_type
from bnstudio.core.model.lowering import lower_network


def test_utility_converted_to_chance_node_is_kept_by_lowering():
    network = bn.load(bn.example("oil-wildcatter")).network
    converted = set_node_type(network, "Payoff", "chance")
    assert list(lower_network(converted)) == ["Oil", "Test", "Result", "Drill", "Payoff"]
