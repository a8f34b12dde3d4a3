import pytest
import torch


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """The last bits of a result depend on the thread count."""
    torch.set_num_threads(1)
