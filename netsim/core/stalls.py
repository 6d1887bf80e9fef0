"""Noticing users' processes that go on for ever at one instant."""

from typing import Any

from netsim.core.errors import InputError

# The large allowance is shared, since one for each would take too long to use up when thousands take turns.
STEPS_PER_INSTANT = 1_000_000
MORE_STEPS_PER_OWNER = 1_000


class Watch:
    """The steps that users' processes have taken at the present instant."""

    def __init__(self) -> None:
        self.instant_ns, self.steps = 0, 0
        self.extra_steps: dict[tuple[int, str], int] = {}  # by instant and owner


class Watched:
    """Stands in for a generator, since SimPy resumes one that yields a past event without a turn of its loop."""

    def __init__(self, generator: Any, owner: str, env: Any, watch: Watch) -> None:
        self.owner, self._generator, self._env, self._watch = owner, generator, env, watch
        self.__name__, self.gi_frame = generator.__name__, generator.gi_frame  # for SimPy's messages

    def send(self, value: Any) -> Any:
        if self._watch.instant_ns == self._env._now:
            self._count_step()
        else:
            self._watch.instant_ns, self._watch.steps = self._env._now, 0
        return self._generator.send(value)

    def throw(self, error: BaseException) -> Any:
        self._count_step()
        return self._generator.throw(error)

    def _count_step(self) -> None:
        watch = self._watch
        watch.steps += 1
        if watch.steps <= STEPS_PER_INSTANT:
            return
        key = self._env._now, self.owner
        watch.extra_steps[key] = watch.extra_steps.get(key, 0) + 1
        if watch.extra_steps[key] > MORE_STEPS_PER_OWNER:
            raise InputError(
                f"{self.owner} loops without time passing: over {STEPS_PER_INSTANT:,} steps at "
                f"{self._env.now:g} s, now in {self.gi_frame.f_code.co_filename}, line {self.gi_frame.f_lineno}; "
                "in every round, yield something that takes time, such as a timeout of at least 1e-9 s"
            )
