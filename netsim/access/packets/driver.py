"""Runs a network's timers on SimPy's clock.

The compiled driver runs all that are due before the next outside event. The SimPy driver takes one at a time,
except under users' generators, where it runs on until one of them has news.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from netsim.access.packets import events
from netsim.access.packets.floods import floods_with_room
from netsim.access.packets.state import Network
from netsim.core.batches import Batches
from netsim.core.environment import FRAME_END, NETWORK, NEVER_NS, Environment
from netsim.core.events import EventLog
from netsim.core.jit import bind
from netsim.spectrum.medium import medium_with_room


class NetworkDriver:
    def __init__(self, env: Environment, log: EventLog, net: Network, runs_ahead: bool) -> None:
        self.env, self.log, self.net = env, log, net
        self.on_news: Callable[[], None] | None = None  # it must leave none waiting
        self._runs_ahead, self._batches = runs_ahead, Batches()
        self._entries: dict[Any, Callable[..., Any]] = {}
        self._alarms = [2 * NEVER_NS]  # those that are set, the earliest last
        self._last_alarm = 2 * net.end_ns  # later ones are not set
        self._make_room()
        self.wake_at_next()

    def call(self, entry: Callable[..., Any], *arguments: Any, beside: tuple[Any, ...] = ()) -> Any:
        """Call a kernel whose first argument is the boxed network, with `beside` if that is given."""
        if entry not in self._entries:
            self._entries[entry] = bind(entry, (self.net, *beside) if beside else self.net, *arguments)
        return self._entries[entry](*arguments)

    def wake_at_next(self) -> None:
        """After anything outside has set a timer."""
        self.set_alarm(self.net.next_alarm())

    def run_through(self, time_ns: int) -> bool:
        """Run the timers up to and at a time, and move the clock there, unless an outside event comes first.

        If one does, they are left to alarms. The caller must call again at that time, and see to the later ones.
        """
        self._last_alarm = min(2 * time_ns + 1, 2 * self.net.end_ns)
        if not self._runs_ahead or time_ns >= min(self.env.next_event_ns(), self.net.end_ns):
            self.wake_at_next()
            return False
        while self._run(time_ns + 1, time_ns) // 2 <= time_ns:
            pass
        self.env.skip_to(time_ns)
        return True

    def finish(self, now_ns: int) -> None:
        """Time is up. Frames that end now have ended; what is still held is in flight."""
        events.call_time(self.net.agenda, self.net.nodes, now_ns)
        self.on_news = partial(self.net.news.heading.fill, 0)
        while self._run(now_ns + 1, now_ns) // 2 == now_ns:
            pass

    def set_alarm(self, alarm: int) -> None:
        """For the time of the next timer, in the form that `Network.next_alarm` gives."""
        if alarm < self._alarms[-1] and alarm <= self._last_alarm:
            self._alarms.append(alarm)
            self.env.at(alarm // 2, NETWORK if alarm % 2 else FRAME_END).callbacks.append(self._wake)

    def _wake(self, _event: Any) -> None:
        env, end_ns, alarm = self.env, self.net.end_ns, self._alarms.pop()
        next_ns = min(env.next_event_ns(), end_ns)
        while True:
            alarm = self._run(max(next_ns, (alarm + 1) // 2), next_ns, self._runs_ahead)
            next_ns = min(env.next_event_ns(), end_ns)
            if not self._runs_ahead or alarm // 2 >= next_ns:
                return self.set_alarm(alarm)

    def _run(self, before_ns: int, ends_until_ns: int, runs_ahead: bool = True) -> int:
        """All timers that are due, or without `runs_ahead` the first. Returns the next alarm."""
        alarm = 0

        def fire(most: int) -> bool:
            nonlocal alarm
            while (
                alarm := self.call(events.run_events, before_ns, ends_until_ns, most)
            ) == events.NEEDS_ROOM:
                self._make_room()
            return alarm == events.MORE_DUE

        if runs_ahead:
            self._batches.run(fire)
        elif fire(1):
            alarm = self.net.next_alarm()
        if self.on_news:
            self.on_news()
        return int(alarm)

    def _make_room(self) -> None:
        self.log.flush()
        net = self.net
        floods = floods_with_room(net.floods) if net.flooding else net.floods
        if floods is not net.floods or net.medium.needs_room():
            self.net = net._replace(medium=medium_with_room(net.medium), floods=floods)
            self._entries.clear()
