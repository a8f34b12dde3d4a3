import platform

import pytest


def pytest_runtest_setup(item):
    here = platform.system(), platform.machine()
    if item.get_closest_marker("exact") and here != ("Linux", "x86_64"):
        pytest.skip("the references round differently off x86-64 Linux")
