import gc

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")
matplotlib.use("agg")
gc.set_threshold(100_000)  # as the command line does: compiling is most of a first run of the tests
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
