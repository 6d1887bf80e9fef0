"""How the engine reaches a layer: compiled, or as plain Python."""

import weakref
from typing import Any, NamedTuple

from netsim.core.jit import (
    WHOLE,
    Callee,
    call_native,
    callee,
    compiling,
    is_compiled,
    python_callee,
    reference_in,
)
from netsim.layers.layer import Layer
from netsim.layers.port import Port
from netsim.network.driver import NetworkDriver

_PARAMETERS = [WHOLE] * 7


class _InPython(NamedTuple):
    python: Callee


def layer_callee(layer: Layer, key: int, driver: NetworkDriver) -> Callee:
    port = reference_in(driver.box, "port")
    if not layer.is_users:
        return callee(layer.rules.dispatch, layer.rules, port, *_PARAMETERS)
    if is_compiled(layer.rules):
        with compiling(layer.rules):
            return callee(layer.rules.dispatch, layer.rules, port, *_PARAMETERS)
    rules, timers, running = layer.rules, layer.timers, weakref.proxy(driver)

    def dispatch(event_and_agent: int, detail: int, call: int, first_timer: int) -> Any:
        event, agent = divmod(event_and_agent, 2**32)
        return rules.dispatch(rules, running.net.port, event, detail, agent, key, call, first_timer, timers)

    return callee(_relay, _InPython(python_callee(dispatch)), port, *_PARAMETERS)


def _relay(
    layer: _InPython,
    port: Port,
    event: int,
    detail: int,
    agent: int,
    key: int,
    call: int,
    first_timer: int,
    timers: int,
) -> float:
    python = layer.python
    return float(
        call_native(python.address, (python.model, event * 2**32 + agent, detail, call, first_timer))
    )
