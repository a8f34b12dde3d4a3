"""`tune-study dashboard` in headless Chromium. Needs selenium, chromium and chromedriver."""

import re
import shutil
import signal
from contextlib import contextmanager

import optuna_dashboard
import pytest
from cli_cases import started
from optuna_dashboard.artifact import get_artifact_path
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


@contextmanager
def serving(*arguments):
    """Gives the address, and checks that Ctrl-C ends the server quietly."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    with started("dashboard --port 0", *arguments) as server:
        signal.signal(signal.SIGINT, before)
        yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        server.send_signal(signal.SIGINT)
        assert (server.communicate()[1], server.returncode) == ("", 0)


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

    with serving(url) as address:
        browser.get(address)
        wait_for(NAME)
        browser.find_element("css selector", f"a[href$='/studies/{study._study_id}']").click()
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


def test_a_person_looks_at_a_picture_and_fills_in_the_form(browser, tmp_path):
    url = f"sqlite:///{tmp_path}/s.db"
    study = tune_core.create_study(storage=url, sampler="random")
    widget = optuna_dashboard.ChoiceWidget(choices=["Pretty", "Ugly"], values=[-1, 1])
    optuna_dashboard.register_objective_form_widgets(study, [widget])
    trial, picture = study.ask(), tmp_path / "square.svg"
    picture.write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="77" height="77">'
        '<rect width="77" height="77" fill="teal"/></svg>'
    )
    store = tune_core.artifacts.FileSystemArtifactStore(tmp_path)
    link = get_artifact_path(trial, tune_core.artifacts.upload_artifact(trial, picture, store))
    optuna_dashboard.save_note(trial, f"![square]({link})")

    wait = WebDriverWait(browser, 90).until
    with serving(url, "--answers", "--artifact-dir", str(tmp_path)) as address:
        browser.get(f"{address}dashboard/studies/{study._study_id}/trials")
        image = wait(lambda _: browser.find_element("css selector", "img[alt=square]"))
        wait(lambda _: image.get_property("naturalWidth") == 77)
        browser.find_element("xpath", "//label[.//*[text()='Ugly']]").click()
        browser.save_screenshot(tmp_path / "form.png")
        browser.find_element("xpath", "//button[text()='Submit']").click()
        wait(lambda _: study.trials[0].state.is_finished())
    assert study.best_value == 1
