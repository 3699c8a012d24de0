"""The same examples on every run. HYPOTHESIS_PROFILE=search tries many new ones instead."""

import os

from hypothesis import HealthCheck, settings

common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=100, **common)
settings.register_profile("search", derandomize=False, max_examples=1000, **common)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))
