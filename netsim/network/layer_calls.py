"""How the engine reaches a layer."""

from netsim.core.jit import WHOLE, Callee, callee, reference_in
from netsim.layers.layer import Layer
from netsim.network.driver import NetworkDriver

_PARAMETERS = [WHOLE] * 7


def layer_callee(layer: Layer, driver: NetworkDriver) -> Callee:
    return callee(layer.rules.dispatch, layer.rules, reference_in(driver.box, "port"), *_PARAMETERS)
