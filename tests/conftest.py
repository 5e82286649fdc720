import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")
os.environ.setdefault("SVMGRADE_SECRET", "tests")
pytest.register_assert_rewrite("tests.support")
