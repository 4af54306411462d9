import signal
from collections.abc import Iterator

import numpy as np
import pytest
import tilewright as tw


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def matmul() -> tw.Kernel:
    return tw.make_kernel("{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}", "c[i,j] = sum(k, a[i,k]*b[k,j])")


@pytest.fixture(scope="session")
def scale() -> tw.Kernel:
    return tw.make_kernel("{[i]: 0<=i<n}", "y[i] = alpha*x[i]")


@pytest.fixture
def a() -> np.ndarray:
    """Small whole numbers, so that every order of summation gives the same result."""
    return np.random.default_rng(1).integers(-9, 9, (7, 5)).astype(np.float32)


@pytest.fixture
def b() -> np.ndarray:
    return np.random.default_rng(2).integers(-9, 9, (5, 11)).astype(np.float32)


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works() -> None:
    """A shell starts its background jobs with SIGINT ignored, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
