import pandas as pd
import pytest

import netsim
from tests.support import assert_drivers_agree


def team(overrides=None):
    return netsim.load_scenario("office", {"duration_s": 100} | (overrides or {}))


def test_a_users_process_acts_alike_under_both_drivers():
    def meddle(simulation):
        yield simulation.env.timeout(20)
        before = simulation.potential
        simulation.switch_off(3)
        assert simulation.potential < before
        yield simulation.env.timeout(30)
        simulation.move(3, [35, 25])
        simulation.switch_on(3)

    run = assert_drivers_agree(team(), processes=[meddle])
    own = run.table("revision", agents=3)
    assert not own.time_s.between(20, 50).any()
    assert own.query("time_s > 50").iloc[0][["old_x_m", "old_y_m"]].tolist() == [35.25, 25.25]
    assert run.table("intervention").on.tolist() == [False, False, True]
    assert run.summary["final_potential"] == len(run.table("covered"))


def test_a_base_station_can_be_carried_out_of_range():
    def carry(simulation):
        yield simulation.env.timeout(50)
        simulation.move(1, [20, 0])

    agents = {"positions_m": [[0, 0], [1, 0]], "clock_rate_hz": [1, 0]}
    overrides = {"agents": agents, "links": {"model": "disk", "radius_m": 5}, "duration_s": 100}
    rows = assert_drivers_agree(netsim.load_scenario("two_agent", overrides), processes=[carry]).table(
        "revision"
    )
    assert (rows.agent == 0).all()
    assert ((rows.time_s < 50) == rows.heard).all()


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_stepping_and_looking_change_nothing(engine):
    whole, simulation = netsim.run(team()), netsim.start(team(), engine)
    for until_s in (0, 0.1, 33.3, 70):
        simulation.advance(until_s)
        assert simulation.env.now == until_s
        expected = (whole.table("revision").time_s < until_s).sum()
        assert simulation.summary["revisions"] == len(simulation.table("revision")) == expected
    run = simulation.finish()
    assert run.summary == whole.summary
    pd.testing.assert_frame_equal(run.events, whole.events)


def test_a_process_can_stop_the_run():
    def stop(simulation):
        yield simulation.env.timeout(12.5)
        simulation.stop()

    assert (
        assert_drivers_agree(team(), processes=[stop]).summary
        == netsim.run(team({"duration_s": 12.5})).summary
    )


def test_warmup_is_left_out_of_the_summary():
    whole, early, late = (
        netsim.run(team(keys)).summary for keys in ({}, {"duration_s": 40}, {"warmup_s": 40})
    )
    assert early["revisions"] + late["revisions"] == whole["revisions"]
    assert 0.4 * early["mean_potential"] + 0.6 * late["mean_potential"] == pytest.approx(
        whole["mean_potential"]
    )


def test_the_series_samples_the_logged_potential():
    run = netsim.run(team())
    expected = pd.merge_asof(run.table("series")[["time_s"]], run.events, on="time_s")
    assert run.table("series").potential.tolist() == expected.potential.tolist()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"world.cell_m": 1e-4}, "cells, past the limit"),
        ({"agents.count": 20_000, "learning.unheard": "last_known"}, "at most 10,000"),
        ({"log.events": ["revisions"]}, "did you mean 'revision'"),
        ({"links": None}, r"links\.model: missing"),
        ({"duration_s": None}, "duration_s: missing"),
    ],
)
def test_what_cannot_run_is_refused(overrides, message):
    with pytest.raises(netsim.InputError, match=f"^office: .*{message}"):
        netsim.run(team(overrides))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: netsim.run("two_agent", processes=print), "list of generator functions"),
        (lambda: netsim.run("two_agent", processes=[repr]), "must be a generator function"),
        (lambda: netsim.run("two_agent", out=5), "not a path"),
        (lambda: netsim.load_scenario("two_agent", ["seed=1"]), "must map keys"),
        (lambda: netsim.start("two_agent").advance("3"), "number of seconds"),
        (lambda: netsim.start("coverage").move(0, [[5, 8], [6, 9]]), "one position"),
    ],
)
def test_a_python_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(netsim.InputError, match=message):
        call()


def test_processes_given_as_an_iterator_join_every_run_of_a_sweep():
    def stopper(simulation):
        yield simulation.env.timeout(1e-9)
        simulation.stop()

    assert (
        netsim.sweep("two_agent", replications=3, processes=iter([stopper])).runs.revisions.tolist()
        == [0] * 3
    )
