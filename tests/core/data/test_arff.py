import bnstudio as bn
from tests.core.data.support import read_content

ARFF_TEXT = """\
@relation r
@attribute A {x,'5 %'} % two
@data
x % note
'5 %',{2}
{0 x},{5}
"""


def test_percent_sign_starts_comment_only_outside_quotes():
    assert read_content(ARFF_TEXT)["A"].to_strings() == ["x", "5 %", "x"]


def test_declared_states_and_instance_weights_are_used_in_learning():
    node = bn.learn(read_content(ARFF_TEXT), smoothing=0).network["A"]
    assert node.states == ("x", "5 %")
    assert node.definition.values.tolist() == [0.75, 0.25]
