"""Slotted protocols over real frames."""

from netsim.access.packets import orders
from netsim.access.packets.driver import NetworkDriver
from netsim.access.slotted.play import SlotPlay


class FrameCarrier:
    """A learner with nothing to send sends filler: in silence, others would take its channel."""

    def __init__(self, driver: NetworkDriver, play: SlotPlay) -> None:
        self._driver = driver
        self._beside = play.contest.board, play.present
        self._start_ns = 0

    def send(self) -> None:
        self._start_ns = self._driver.env.now_ns
        self._driver.call(orders.order_slot, self._start_ns, beside=self._beside)

    def run_through(self, time_ns: int) -> bool:
        return self._driver.run_through(time_ns)

    def report(self) -> None:
        self._driver.call(orders.report_slot, self._start_ns, beside=self._beside)
