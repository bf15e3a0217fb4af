"""Real browsers, each started once and driven through WebDriver."""

import os
import shutil

import pytest
from scratch import slow
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

DESKTOP = 1200, 700

# Runs before each page's own script, and notes its errors and any breach of its policy.
WATCH = """() => {
  window.complaints = [];
  addEventListener("error", (event) => complaints.push(event.message));
  addEventListener("securitypolicyviolation", (event) => complaints.push(event.violatedDirective));
}"""
# Whether a reader sees the element: its first line is in the window, and nothing lies on top.
IN_SIGHT = """
  const { left, top, width, height } = element.getBoundingClientRect();
  const found = document.elementFromPoint(left + width / 2, top + Math.min(height / 2, 8));
  return width > 0 && element.contains(found);
"""


def program(*names):
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")


class Tab:
    """What a reader does with a page, and what they see of it."""

    def __init__(self, driver, blank):
        self.driver, self.blank, self.size = driver, blank, None

    def open(self, address, size=DESKTOP):
        """Load the page anew, even if only the fragment differs from the last address."""
        if size != self.size:
            self.resize(*size)
            self.size = size
        self.driver.get(self.blank)
        self.driver.get(address)
        return self

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        """Scroll to it first, since a driver would leave it under the toolbar."""
        element = self.find(selector)
        # Firefox scrolls to the caret a frame after a key, which would undo our scrolling.
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        self.run("arguments[0].scrollIntoView({block: 'center', inline: 'center'})", element)
        webdriver.ActionChains(self.driver, duration=0).click(element).perform()

    def choose(self, name, value):
        self.find(f"[name={name}]").send_keys(value)

    def press(self, *keys, holding=None):
        actions = webdriver.ActionChains(self.driver)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def each(self, selector, expression):
        """The value of a JavaScript expression in `one`, for each displayed element."""
        displayed = "[...document.querySelectorAll(arguments[0])].filter((one) => one.checkVisibility())"
        return self.run(f"return {displayed}.map((one) => {expression})", selector)

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.each(selector, "one.innerText")]

    def sees(self, selector):
        return self.run(f"const element = document.querySelector(arguments[0]); {IN_SIGHT}", selector)

    def has_focus(self, selector):
        return self.run("return document.activeElement.matches(arguments[0])", selector)

    @property
    def suffix(self):
        """The address behind the file's name."""
        return self.run("return location.search + location.hash")

    def until(self, condition):
        """Wait for what a browser does in its own time, such as going back."""
        WebDriverWait(self.driver, 20, poll_frequency=0.02).until(lambda _: condition())


class Chromium(Tab):
    def __init__(self, blank):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-smooth-scrolling"):
            options.add_argument(flag)
        super().__init__(webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))), blank)
        self.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": f"({WATCH})()"})

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


class Firefox(Tab):
    def __init__(self, blank):
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = program("firefox-esr", "firefox"), True
        options.add_argument("--headless")
        options.set_preference("general.smoothScroll", False)
        super().__init__(webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))), blank)
        self.driver.script.add_preload_script(WATCH)

    def resize(self, width, height):
        context, viewport = self.driver.current_window_handle, {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=context, viewport=viewport)


@pytest.fixture(scope="session", params=[slow(Chromium), slow(Firefox)])
def browser(request, tmp_path_factory):
    # A file, since leaving for about:blank would cost a new process each time.
    blank = tmp_path_factory.mktemp("browser") / "blank.html"
    blank.write_text("<!doctype html>")
    started = request.param(blank.as_uri())
    yield started
    started.driver.quit()


@pytest.fixture
def tab(browser):
    """Every test also fails if its last page fetched anything, had a script error or breached its policy."""
    yield browser
    assert browser.run("return [...complaints, ...performance.getEntriesByType('resource')]") == []
