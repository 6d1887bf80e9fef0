"""The payoffs of a slotted run, as users see them."""

from typing import Any

import numpy as np

from netsim.core.arrays import Ints
from netsim.core.events import Columns
from netsim.core.numerics import ratio
from netsim.core.withholding import TOLERATED_SHARE
from netsim.mac.slotted.play import SlotPlay
from netsim.mac.slotted.tally import SUCCESSES, TRANSMISSIONS

_DISCOUNTED = ("discounted_payoff", "value_per_agent", "cheat_value", "honest_value")
_REASON = (
    "the slots that were not played still weigh too much; lengthen duration_s, "
    "lower payoff.discount, or turn access.stop_when_converged off"
)


def agent_payoffs(play: SlotPlay, counts: Ints) -> Columns:
    """`counts` are by agent, after the warm-up."""
    design, accounts = play.design, play.contest.payoffs.accounts
    if not (payoff := design.payoff):
        return {}
    successes, surplus = counts[:, SUCCESSES], accounts["surplus_successes"]
    columns = {
        "payoff": (successes - surplus) * payoff.success
        + surplus * payoff.surplus
        + (counts[:, TRANSMISSIONS] - successes) * payoff.collision,
        "discounted_payoff": accounts["discounted"].copy(),
    }
    if design.cheats:
        columns["cheat"] = np.arange(design.agents) < design.cheats.count
    if design.enforcement:
        columns["violations"] = accounts["violations"].copy()
    return columns


def payoff_summary(play: SlotPlay, slots: int, counts: Ints) -> dict[str, Any]:
    design = play.design
    if not (payoff := design.payoff):
        return {}
    columns = agent_payoffs(play, counts)
    plain, discounted = columns["payoff"], columns["discounted_payoff"]
    figures = {
        "payoff": float(plain.sum()),
        "discounted_payoff": float(discounted.sum()),
        "payoff_per_slot": ratio(plain.sum() / design.sizes.contenders, slots),
        "value_per_agent": float(discounted.sum() / design.sizes.contenders),
        "unplayed_weight": payoff.discount**slots,
        "revenue": payoff.price * int(counts[:, SUCCESSES].sum()),
    }
    if design.cheats:
        for name, members in (("cheat", columns["cheat"]), ("honest", ~columns["cheat"] & design.contends)):
            figures[f"{name}_payoff_per_slot"] = ratio(plain[members].sum(), slots * members.sum())
            figures[f"{name}_value"] = ratio(discounted[members].sum(), members.sum())
    if design.enforcement:
        figures["violations"] = int(columns["violations"].sum())
    return figures


def withheld_payoffs(summary: dict[str, Any]) -> dict[str, str]:
    """The discounted figures that the run has ended too soon to give, with the reason."""
    if summary.get("unplayed_weight", 0) <= TOLERATED_SHARE:
        return {}
    return {key: _REASON for key in _DISCOUNTED if key in summary}
