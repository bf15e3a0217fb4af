"""The page in a real Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from scratch import Scratch

pytestmark = pytest.mark.slow

HTML = (
    "<script>window.ran=1</script> <img src=x.png onerror=window.ran=1> </title></svg>"
    " [a](javascript:window.ran=1) [b](data:text/html,b) ![c](c.png) <javascript:window.ran=1>"
)
LONG = "w" * 150
FILES = {
    "TODO.md": f"""# Active Backlog

## Lanes

- billing: {HTML}
- spare: {LONG}

## Task Tree

- [ ] **FEAT-002** · P1 · mid · Export *invoices*
  - Done when: a month exports; `pytest`
  - Links: Lane: billing
  - [x] **FEAT-002.1** · low · Write the header
    - Done when: columns match; `pytest`
  - [ ] **FEAT-002.2** · mid · Stream the rows
    - Done when: memory stays flat; `pytest`
- [!] **FIX-003** · P0 · mid · Round tax {LONG}
  - Done when: totals match; `pytest {LONG}`
  - Blocked: {HTML} → `pytest` {HTML} → {LONG}
- [ ] **TASK-004** · P2 · mid · {HTML}
  - Done when: {HTML}; `echo '</code><b>'`
  - Links: Ref: javascript:window.ran=1 · Depends: FIX-003, FEAT-001
""",
    "CHANGELOG.md": f"# Changelog\n\n## [Unreleased]\n\n- **FEAT-001** (feat): {HTML}.\n- {LONG}\n",
    ".claude/TODO.md": f"# TODO — {HTML}\n\n## Phase 1: {HTML}\n> Goal: {LONG}\n\n- [ ] {HTML}\n",
}
EVERY = ["FIX-003", "TASK-004", "FEAT-002", "FEAT-002.1", "FEAT-002.2"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = Scratch(tmp_path_factory.mktemp("page"))
    folder.write(FILES)
    folder.flow("report")
    return (folder.path / "docs/status.html").as_uri()


@pytest.fixture
def visit(browser, address):
    """Opens the page. Every test also fails on a request, a script error or a breach of the policy."""
    pages, complaints, requests = [], [], []

    def visit(suffix="", **options):
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda request: requests.append(request.url.partition("?")[0].partition("#")[0]))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.goto(address + suffix)
        return page

    yield visit
    for page in pages:
        page.close()
    assert set(requests) == {address}
    assert complaints == []


def shown(page, selector=".task:visible"):
    return page.locator(selector).evaluate_all("tasks => tasks.map(task => task.id)")


def matching(page):
    return shown(page, ".task:visible:not(.context)")


def test_filters(visit):
    page = visit()
    for choices, expected in [
        ({"state": "blocked"}, ["FIX-003"]),
        ({"state": "ready"}, ["FEAT-002.2"]),
        ({"state": "waiting"}, ["TASK-004"]),
        ({"state": "open"}, ["TASK-004", "FEAT-002", "FEAT-002.2"]),
        ({"priority": "P1"}, EVERY[2:]),
        ({"lane": "main"}, EVERY[:2]),
        ({"lane": "billing", "state": "done"}, ["FEAT-002.1"]),
        ({"lane": "billing", "priority": "P0"}, []),
    ]:
        for name in ("state", "priority", "lane"):
            page.select_option(f"[name={name}]", choices.get(name, ""))
        assert matching(page) == expected, choices
    page.get_by_role("button", name="Clear the filters").click()
    assert matching(page) == EVERY


def test_search_keeps_ancestors_and_outlasts_a_reload(visit):
    page = visit()
    page.get_by_label("Search tasks").fill("FLAT stream")
    for _ in range(2):
        assert (shown(page), matching(page)) == (["FEAT-002", "FEAT-002.2"], ["FEAT-002.2"])
        expect(page.locator("#count")).to_have_text("1 of 5")
        page.reload()


def test_a_filter_that_no_longer_exists_is_ignored(visit):
    assert matching(visit("?lane=gone&priority=P0")) == ["FIX-003"]


def test_keyboard(visit):
    page = visit()
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_label("Search tasks")).to_be_focused()
    for key in ("Tab", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    assert matching(page) == ["FEAT-002.2"]
    page.keyboard.press("Escape")
    page.get_by_role("link", name="History").focus()
    page.keyboard.type("/header")
    assert matching(page) == ["FEAT-002.1"]
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("columns match")).to_be_visible()


def test_a_node_leads_to_its_task_through_a_filter(visit):
    page = visit("?lane=billing")
    page.locator(".node[data-id='FIX-003']").focus()
    expect(page.locator(".edge.traced")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.locator("#FIX-003 summary")).to_be_focused()
    expect(page.locator("#FIX-003 dl")).to_be_in_viewport()


def test_html_and_script_links_stay_text(visit):
    # Without the policy, so that the escaping is seen to hold alone.
    page = visit(bypass_csp=True)
    for place in (
        "h1",
        "#TASK-004 .title",
        "#TASK-004 dd",
        "#blockers",
        "#phases b",
        "#phases ul",
        "#history",
    ):
        assert HTML in page.locator(place).first.text_content(), place
    assert page.evaluate("window.ran") is None
    assert page.locator("img, [onerror], a[href]:not([href^='#'])").count() == 0
    assert page.locator("script").count() == 1


def test_the_policy_stops_any_other_script(browser, address):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(address)
        page.evaluate("document.body.appendChild(document.createElement('script')).text = 'window.ran=1'")
        assert page.evaluate("window.ran") is None


@pytest.mark.parametrize("width", [320, 700])
def test_nothing_overflows_when_narrow(visit, width):
    page = visit(viewport={"width": width, "height": 640})
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    too_wide = "all => all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.id || one.tagName)"
    assert page.locator("html, section, .task, #phases li").evaluate_all(too_wide) == []


def test_without_script(visit):
    page = visit(java_script_enabled=False)
    expect(page.locator(".task:visible")).to_have_count(len(EVERY))
    expect(page.get_by_role("search")).to_be_hidden()
    page.locator("[id='FEAT-002.2'] summary").click()
    expect(page.get_by_text("memory stays flat")).to_be_visible()


def luminance(colour):
    parts = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_contrast(visit, scheme):
    page = visit(color_scheme=scheme)
    back = luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (back > 0.5) == (scheme == "light")
    for colour in page.locator(".task span").evaluate_all(
        "all => all.map(one => getComputedStyle(one).color)"
    ):
        dark, light = sorted((back, luminance(colour)))
        assert (light + 0.05) / (dark + 0.05) >= 4.5, colour
