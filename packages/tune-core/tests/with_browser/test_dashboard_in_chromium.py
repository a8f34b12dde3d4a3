"""`tune-study dashboard` in headless Chromium. Needs selenium, chromium and chromedriver."""

import re
import shutil
import signal

import pytest
from cli_cases import started
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

import tune_core

NAME = "<img src=x onerror=document.title='run'>"
POINTS = "css selector", ".scatterlayer .point"


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert driver, "Install Debian's chromium and chromium-driver."
    for flag in (
        "--headless=new",
        "--no-sandbox",  # which Chromium cannot set up in a container
        "--disable-dev-shm-usage",
        "--window-size=1400,1500",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def objective(trial):
    x, kind = trial.suggest_float("x", -2, 2), trial.suggest_categorical("kind", ["a", "b"])
    trial.report(x**2 + 1, 0)
    trial.report(x**2, 1)
    return x**2 + (kind == "b")


def test_the_page_follows_a_running_study(browser, tmp_path):
    url = f"sqlite:///{tmp_path}/s.db"
    study = tune_core.create_study(storage=url, study_name=NAME, sampler="random", random_state=0)
    study.optimize(objective, 30)

    def wait_for(text):
        script = "return document.body.innerText"
        WebDriverWait(browser, 90).until(lambda _: text in browser.execute_script(script))

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    with started("dashboard --port 0", url) as server:
        signal.signal(signal.SIGINT, before)
        address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        browser.get(address)
        wait_for(NAME)
        browser.find_element("css selector", "a[href$='/studies/0']").click()
        wait_for(f"Best Trial (number={study.best_trial.number})")

        space = study.best_trial.distributions
        study.tell(study.ask(space), -9, constraints={"mass": 1})
        study.tell(study.ask(space), -1.25, constraints={"mass": -1})
        wait_for("Best Trial (number=31)")  # with no reload
        history = browser.find_element("css selector", ".js-plotly-plot")
        WebDriverWait(history, 90).until(lambda _: len(history.find_elements(*POINTS)) == 32)
        browser.save_screenshot(tmp_path / "dashboard.png")
        assert browser.title != "run"
        assert browser.get_log("browser") == []

        server.send_signal(signal.SIGINT)
        assert (server.communicate()[1], server.returncode) == ("", 0)
