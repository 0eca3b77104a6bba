"""Fixtures for the tests of the analysis panels."""

import pytest


@pytest.fixture
def pump(launch):
    """Return a window with the pump example and its first scenario as evidence."""
    driver = launch()
    driver.run_command("example_pump")
    driver.run_command("next_scenario")
    return driver
