import pytest

import lampi
from lampi.model.feature import Feature
from lampi.model.model import Model
from lampi.model.rules import Condition

BELIEFS = {"Lumen": {"yes": 0.8, "no": 0.2}}
VALUES = {
    "dark.size": 0.25,
    "dark.where": None,
    "view.blank": False,
    "blur.kind": "motion",
    "f(a.b, c[-1])": 3,
}


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("P(Lumen=yes) > 0.5", True),
        ("P(Lumen = no)>=0.5", False),
        ("dark.size <= 0.25", True),
        ("dark.where == nothing", True),
        ("dark.where > 0", False),
        ("view.blank == false", True),
        ("blur.kind != 'motion'", False),
        ("f( a.b,c[ -1 ] ) == 3", True),
        ("gone.size != 1", False),
        ("gone.size is missing", True),
        ("dark.where is missing", False),
        ("dark.size is not missing", True),
    ],
)
def test_conditions(text, holds):
    assert Condition.parse(text).holds(BELIEFS, VALUES) is holds


@pytest.mark.parametrize(
    "text", ["Lumen", "P(Lumen=yes) > 50", "a.b > big", "__import__('os').system('x') == 0"]
)
def test_what_is_not_a_condition_is_refused(text):
    with pytest.raises(lampi.InvalidNetwork):
        Condition.parse(text)


def test_a_rule_holds_when_all_its_conditions_do():
    rules = [lampi.Rule(["dark.size > 0", "P(Lumen=no) > 0.5"]), lampi.Rule("dark.size > 0"), lampi.Rule()]
    assert [rule.holds(BELIEFS, VALUES) for rule in rules] == [False, True, True]


def test_a_rule_on_a_misspelt_state_is_refused():
    with pytest.raises(lampi.InvalidNetwork, match="did you mean 'yes'"):
        Model([lampi.Node("Lumen", ["yes", "no"])], rules=[lampi.Rule("P(Lumen=Yes) > 0.5")])


def test_a_feature_comes_after_its_parts():
    parts = Feature.parse("ratio(a.size,a.size[-0.40s])[-2]").parts()
    assert list(dict.fromkeys(map(str, parts))) == [
        "a.size",
        "a.size[-0.4s]",
        "ratio(a.size, a.size[-0.4s])",
        "ratio(a.size, a.size[-0.4s])[-2]",
    ]


@pytest.mark.parametrize("text", ["a[-5000]", "a[-600s]", "f(" * 5000, "a[1]", "f()"])
def test_features_past_the_limits_are_refused(text):
    with pytest.raises(lampi.InvalidNetwork):
        Feature.parse(text)
