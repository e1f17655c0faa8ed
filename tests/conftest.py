"""What every test shares: one thread, repeatable property tests, and the browser."""

import shutil
import signal

import cv2
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

cv2.setNumThreads(1)
threadpool_limits(1)
# A shell's background job ignores Ctrl-C, and so would the commands that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "followsim",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("followsim")


@pytest.fixture
def chromium():
    """Debian's Chromium, headless, driven by Selenium."""
    webdriver = pytest.importorskip("selenium.webdriver", reason="needs `pip install selenium`")
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--window-size=1280,900"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser
