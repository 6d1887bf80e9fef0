import numpy as np
import pytest

import netsim
from analysis import team_on_air
from tests.support import assert_drivers_agree


@pytest.mark.parametrize("unheard", ["ignore", "last_known"])
@pytest.mark.parametrize(
    "access", [{"protocol": "aloha"}, {"protocol": "csma"}, team_on_air.LEARNED], ids=str
)
def test_the_drivers_agree(access, unheard):
    changes = [
        {"time_s": 1, "action": "join", "agents": [2]},
        {"time_s": 2, "action": "jam", "channels": [0]},
    ]
    overrides = {
        "access": access,
        "learning.unheard": unheard,
        "duration_s": 3,
        "warmup_s": 0,
        "changes": changes,
    }
    run = assert_drivers_agree(netsim.load_scenario("team_on_air", overrides))
    assert run.table("revision", end_s=2).heard.any()
    assert not run.table("revision", start_s=2.2).heard.any()
    assert run.table("transmission", agents=2).time_s.min() > 1


@pytest.mark.parametrize("unheard", ["ignore", "last_known"])
def test_an_agent_believes_exactly_the_frames_that_reached_it(unheard):
    overrides = {"links": {"model": "packets", "max_age_s": 1}, "access.protocol": "aloha", "duration_s": 400}
    overrides |= {"traffic": {"model": "poisson", "rate_hz": 1, "packet_bytes": 9000}}
    run = netsim.run(
        netsim.load_scenario("two_agent", overrides | {"learning": {"temperature": 3, "unheard": unheard}})
    )
    potential, isolated = {"TL": 2, "TR": 3, "BL": 4, "BR": 1}, {"T": 3, "B": 1, "L": 1, "R": 2}
    actions = run.table("start").new_action.tolist()
    memory, on_air, heard_s, stale = actions[::-1], [None, None], [-np.inf, -np.inf], 0
    for row in run.events.itertuples():
        if row.kind == "transmission":
            on_air[row.agent] = actions[row.agent]
        elif row.kind == "reception":
            memory[row.agent], heard_s[row.agent] = on_air[row.sender], row.time_s
        elif row.kind == "revision":
            assert row.heard == (row.time_s - heard_s[row.agent] <= 1)
            old, new = (
                (own + memory[row.agent])[:: 1 - 2 * row.agent] for own in (row.old_action, row.trial_action)
            )
            alone = isolated[row.trial_action] - isolated[row.old_action]
            assert row.believed_gain == (
                potential[new] - potential[old] if row.heard or unheard != "ignore" else alone
            )
            stale += row.heard and memory[row.agent] != actions[1 - row.agent]
            actions[row.agent] = row.new_action
    assert stale > 0


@pytest.mark.parametrize("rate_hz", [0, 5])
def test_the_links_table_has_what_was_really_heard(rate_hz):
    overrides = {"traffic.rate_hz": rate_hz, "duration_s": 2, "warmup_s": 0}
    run = netsim.run(netsim.load_scenario("team_on_air", overrides))
    lately = run.table("reception", start_s=1.8)
    heard = set(zip(lately.agent, lately.sender, strict=True))
    links = run.table("links")
    expected = [
        ((a, b) in heard) / 2 + ((b, a) in heard) / 2 for a, b in zip(links.agent, links.other, strict=True)
    ]
    assert links.probability.tolist() == expected
    assert any(expected) == (rate_hz > 0)


def test_there_is_no_exact_analysis():
    with pytest.raises(netsim.InputError, match="packets"):
        netsim.analyze("team_on_air")


def test_the_comparison_is_drawn(tmp_path, capsys):
    team_on_air.main(tmp_path, 3, {"duration_s": 2, "warmup_s": 1})
    assert capsys.readouterr().out.count("±") == 10
    assert (tmp_path / "team_on_air.png").exists()
