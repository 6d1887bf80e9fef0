"""A user's own routing protocol."""

from functools import cached_property
from typing import Any, Literal, Self

from netsim.core.errors import required
from netsim.core.files import PythonObject
from netsim.core.settings import setting
from netsim.layers.layer import Layer
from netsim.layers.routing import RoutingContext, RoutingModel, routing
from netsim.layers.users import build_users_layer
from netsim.routing.generator import GeneratorRouting, Routers


class PythonRouting(RoutingModel):
    """Yours: a generator function that takes a router, or a class. Running the scenario runs its file."""

    protocol: Literal["python"]
    source: PythonObject | None = setting(None, '`"file.py:name"`. Left out, pass `routing=` in Python.')

    @classmethod
    def of(cls, model: Any) -> Self:
        settings = cls(protocol="python")
        vars(settings)["_model"] = model
        return settings

    @cached_property
    def _model(self) -> Any:
        return required(self.source, "routing.source", "name it, or pass routing=").load()

    @property
    def floods(self) -> bool:  # type: ignore[override]
        return bool(getattr(self._model, "floods", False))

    def build(self, context: RoutingContext) -> Layer:
        if callable(self._model) and not isinstance(self._model, type):
            return Layer(GeneratorRouting(Routers(self._model, context)), timers=1, is_users=True)
        return build_users_layer(self._model, routing, context)
