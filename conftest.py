import platform

import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("exact") and platform.machine().lower() not in ("x86_64", "amd64"):
        pytest.skip("the references round differently off x86-64, where their values were captured")
