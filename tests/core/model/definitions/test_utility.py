import bnstudio as bn


def test_new_option_is_not_optimal_by_default():
    network = bn.add_decision(bn.Network(), "D", "ab")
    network = bn.add_utility(network, "U", ["D"], [-5, -7])
    network = bn.Project(network).with_named_states("D", "abc").network
    assert bn.Engine(network).query()["D"]["a"] == 1
