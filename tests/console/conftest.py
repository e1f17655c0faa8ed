from contextlib import closing

import pytest

from followsim.drivers import DRIVERS
from followsim.experiments.settings import TrialSettings


@pytest.fixture(scope="session")
def first_readings():
    """The opening of the published experiment, with three different people."""
    with closing(DRIVERS.build("sim", TrialSettings.of().rig)) as driver:
        return [driver.reset(seed) for seed in range(3)]
