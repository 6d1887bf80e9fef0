"""Links whose probability or m depends on the pair and on the profile."""

import itertools
import math

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import netsim
from netsim import compiled

TEMPERATURE = 0.6
PROFILES = list(itertools.product([0, 1], repeat=3))
CHANCES = [[0, 0.9, 0.2], [0.4, 0, 1], [0, 0.7, 0]]
CONSTANTS = [[0, 2, 0.1], [0, 0, 1], [3, 0.5, 0]]


def utility(agent, action, heard):
    return 0.4 * action * (agent + 1) - sum(theirs == action for theirs in heard.values())


def by_profile(listener, speaker, profile):
    return 0.95 if profile[listener] != profile[speaker] else 0.1 + 0.3 * listener * profile[-1]


GAME = netsim.Game([[0, 1]] * 3, utility)
CASES = [
    ("probability", CHANCES, lambda i, j, a: CHANCES[i][j]),
    ("probability", by_profile, by_profile),
    ("m", CONSTANTS, lambda i, j, a: 1 / (1 + math.exp(-CONSTANTS[i][j] / TEMPERATURE))),
    ("m", by_profile, lambda i, j, a: 1 / (1 + math.exp(-by_profile(i, j, a) / TEMPERATURE))),
]


def scenario(key, value, temperature=TEMPERATURE, **more):
    links = {"model": "temperature" if key == "m" else "constant", key: value}
    return {"links": links, "learning": {"temperature": temperature}} | more


def law_by_hand(chance, temperature=TEMPERATURE):
    rates = np.zeros((8, 8))
    for (source, profile), agent in itertools.product(enumerate(PROFILES), range(3)):
        others = [other for other in range(3) if other != agent]
        for ups in itertools.product([True, False], repeat=2):
            chances = [chance(agent, other, profile) for other in others]
            weight = math.prod(p if up else 1 - p for p, up in zip(chances, ups, strict=True))
            heard = {other: profile[other] for other in itertools.compress(others, ups)}
            gain = utility(agent, 1 - profile[agent], heard) - utility(agent, profile[agent], heard)
            rates[source, source ^ (4 >> agent)] += weight / (1 + math.exp(-gain / temperature))
    balance = np.vstack([(rates - np.diag(rates.sum(axis=1))).T, np.ones(8)])
    return np.linalg.lstsq(balance, np.eye(9)[-1], rcond=None)[0]


@pytest.mark.parametrize(("key", "value", "chance"), CASES)
def test_the_chain_and_the_simulation_have_the_law_worked_out_by_hand(key, value, chance):
    law, exact = law_by_hand(chance), netsim.analyze(scenario(key, value), game=GAME)
    assert exact.states["probability"].to_numpy() == pytest.approx(law, rel=1e-9)
    runs = netsim.sweep(scenario(key, value, duration_s=700, warmup_s=30), replications=20, game=GAME).runs
    for name, by_state in (("mean_potential", "potential"), ("maximizer_fraction", "maximizer")):
        assert abs(runs[name].mean() - law @ exact.states[by_state]) < 4 * runs[name].sem()


def test_resistances_take_each_links_own_m():
    uniform = netsim.analyze(scenario("m", 1), game=GAME)
    for m in (CONSTANTS, by_profile):
        own = netsim.analyze(scenario("m", m), game=GAME)
        assert own.stochastic_potentials() == pytest.approx(uniform.stochastic_potentials(m))
        assert own.stochastic_potentials() != pytest.approx(uniform.stochastic_potentials())


def test_a_design_reaches_its_target_with_the_links_as_given():
    constants = (np.array(CONSTANTS) + 2).tolist()
    found = netsim.design(scenario("m", constants), 0.8, game=GAME).summary
    temperature = found["temperature"]
    law = law_by_hand(lambda i, j, a: 1 / (1 + math.exp(-constants[i][j] / temperature)), temperature)
    maximizers = netsim.analyze(scenario("m", 1), game=GAME).states["maximizer"]
    assert law @ maximizers == pytest.approx(0.8, abs=1e-4)
    assert found["link_probability"] == pytest.approx(1 / (1 + math.exp(-2 / temperature)))

    found = netsim.design(scenario("probability", by_profile), 0.8, game=GAME).summary
    law = law_by_hand(by_profile, found["temperature"])
    assert law @ maximizers == pytest.approx(found["maximizer_probability"])


def test_every_form_of_the_same_links_gives_one_log(tmp_path):
    def events(value):
        return netsim.run(netsim.load_scenario("two_agent", {"duration_s": 200, "links.m": value})).events

    (tmp_path / "own.py").write_text(
        "def m(listener, speaker, profile):\n    return 0.5 * (profile[1] in 'LR')\n"
    )
    marked = compiled(
        lambda listener, speaker, profile: 0.5 * (profile.count("T") == 1 or profile[-2] == "B")
    )
    for form in (np.full((2, 2), 0.5), f"{tmp_path}/own.py:m", marked):
        assert_frame_equal(events(form), events(0.5))


@pytest.mark.parametrize("value", [CHANCES, lambda listener, speaker, profile: CHANCES[listener][speaker]])
def test_a_run_with_such_links_is_saved_and_tabulated(tmp_path, value):
    placed = netsim.Game([[0, 1]] * 3, utility, position=lambda agent, action: (agent, action))
    netsim.run(scenario("probability", value, duration_s=5), game=placed, out=tmp_path / "out")
    run = netsim.load_run(tmp_path / "out")
    assert run.scenario.links.probability in (CHANCES, "<function <lambda>>")
    for one, other, chance in run.table("links").itertuples(index=False):
        assert chance == pytest.approx((CHANCES[one][other] + CHANCES[other][one]) / 2)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([[0, 1], [1, 0]], "links.probability: give 3 rows of 3"),
        ([[0, 1, 1.5]] * 3, r"links.probability.*1"),
        (lambda listener, speaker: 1, r"function of \(listener, speaker, profile\)"),
        (lambda listener, speaker, profile: 1.2, "returned 1.2"),
        (compiled(lambda listener, speaker, profile: -1.0), "returned -1.0"),
        (lambda listener, speaker, profile: None, "returned None"),
    ],
)
def test_bad_links_are_refused(value, message):
    with pytest.raises(netsim.InputError, match=message):
        netsim.run(scenario("probability", value, duration_s=5), game=GAME)
