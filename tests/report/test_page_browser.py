"""Moving about the page in real browsers: its filters, its address, its keys and its drawings."""

import re

import pytest
from scratch import Scratch
from selenium.webdriver import Keys

PHONE = 360, 640
HTML = (
    "<script>window.ran=1</script> <img src=x.png onerror=window.ran=1> </title></svg>"
    " [a](javascript:window.ran=1) [b](data:text/html,b) ![c](c.png) <javascript:window.ran=1>"
)
LONG = "w" * 150
FILLERS = [f"TASK-{number}" for number in range(100, 160)]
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
  - [ ] **TASK-004.1** · low · Its part
    - Done when: it works; `pytest`
- [ ] {HTML}
"""
    + "".join(
        f"- [ ] **{name}** · P2 · mid · Filler\n  - Done when: it works; `pytest`\n  - Links: Lane: spare\n"
        for name in FILLERS
    ),
    "CHANGELOG.md": f"""# Changelog

## [Unreleased]

- **FEAT-001** (feat): {HTML}. Validated: `pytest`. Waived: {HTML}.
- {LONG}

## [1.0.0] - 2026-01-01

- **FIX-050** (fix): Keep the umlauts. Validated: `pytest`. Includes: FIX-050.1.
- Dark mode
""",
    ".claude/TODO.md": f"""# TODO — {HTML}

## Phase 1: {HTML}
> Goal: {LONG}

- [ ] {HTML}

## Phase 2: Later

- [ ] TASK-004 Later
""",
}
MAIN, BILLING = ["FIX-003", "TASK-004", "TASK-004.1"], ["FEAT-002", "FEAT-002.1", "FEAT-002.2"]
EVERY = MAIN + BILLING + FILLERS


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = Scratch(tmp_path_factory.mktemp("page"))
    folder.write(FILES)
    folder.flow("report")
    return folder.path / "docs/status.html"


@pytest.fixture(scope="module")
def address(page):
    return page.as_uri()


def without(pattern, page, tmp_path):
    """The address of a copy that lacks one part."""
    text, count = re.subn(pattern, "", page.read_text("utf-8"), flags=re.DOTALL)
    assert count == 1
    (tmp_path / "copy.html").write_text(text, "utf-8")
    return (tmp_path / "copy.html").as_uri()


def matching(tab):
    return tab.each(".task:not(.context)", "one.id")


def view(tab):
    """The address, the form and the tasks, which must agree."""
    return tab.suffix, " ".join(tab.each("#filters [name]", "one.value")).split(), matching(tab)


def row(task_id, inside="summary"):
    return f"[id='{task_id}'] {inside}"


def test_filters(tab, address):
    for query, expected in [
        ("state=blocked", ["FIX-003"]),
        ("state=ready", ["FEAT-002.2", FILLERS[0]]),
        ("state=waiting", MAIN[1:]),
        ("state=open&priority=P1", ["FEAT-002", "FEAT-002.2"]),
        ("lane=billing&state=done", ["FEAT-002.1"]),
        ("lane=gone&priority=P0", ["FIX-003"]),
        ("lane=billing&priority=P0", []),
    ]:
        assert matching(tab.open(f"{address}?{query}")) == expected, query
    assert tab.sees("#nothing")


def test_search_keeps_ancestors_and_outlasts_a_reload(tab, address):
    tab.open(address).press("/FLAT stream")
    for _ in range(2):
        assert (tab.each(".task", "one.id"), matching(tab)) == (["FEAT-002", "FEAT-002.2"], ["FEAT-002.2"])
        assert tab.texts("#count") == [f"1 of {len(EVERY)}"]
        tab.driver.refresh()


def test_back_and_forward_restore_each_view(tab, address):
    tab.open(address)
    tab.choose("lane", "billing")
    tab.find("[name=q]").send_keys("rows")
    tab.click("#blockers a")
    views = [
        ("", [], EVERY),
        ("?lane=billing", ["billing"], BILLING),
        ("?q=rows&lane=billing", ["rows", "billing"], ["FEAT-002.2"]),
        ("#FIX-003", [], EVERY),
    ]
    assert view(tab) == views[-1]
    for step, expected in [*((-1, one) for one in views[-2::-1]), *((1, one) for one in views[1:])]:
        tab.run("history.go(arguments[0])", step)
        tab.until(lambda expected=expected: view(tab) == expected)
    tab.until(lambda: tab.sees(row("FIX-003", "dl")))


def test_back_returns_to_where_the_reader_was(tab, address):
    tab.open(address).run("document.getElementById('TASK-150').scrollIntoView({block: 'center'})")
    tab.press("/u")
    assert not tab.sees(row("TASK-150"))
    tab.run("history.back()")
    tab.until(lambda: tab.sees(row("TASK-150")))


@pytest.mark.parametrize("is_fresh", [True, False], ids=["fresh", "typed"])
def test_an_id_in_the_address_leads_to_its_task(tab, address, is_fresh):
    tab.open(address + "?lane=spare")
    for name, place, suffix in [
        ("task-140", row("TASK-140"), "?lane=spare#task-140"),
        ("Feat-002.2", row("FEAT-002.2"), "#Feat-002.2"),  # the filter hid it
        ("FIX-050", ".entry:has(#FIX-050)", None),
        ("fix-050.1", ".entry:has(#FIX-050)", None),
        ("FIX-050.7", ".entry:has(#FIX-050)", None),  # dropped before its root was finished
    ]:
        if is_fresh:
            tab.open(f"{address}?lane=spare#{name}")
        else:
            tab.run("location.hash = arguments[0]", name)
        tab.until(lambda place=place: tab.has_focus(place) and tab.sees(place))
        assert tab.suffix == suffix if suffix else tab.suffix.endswith(name)
    tab.run("location.hash = 'FEAT-999'")
    tab.until(lambda: tab.sees("#missing"))
    assert tab.texts("#missing code") == ["FEAT-999"]


def test_search_covers_the_history(tab, address):
    tab.open(address).press("/umlauts")
    assert tab.texts(".entry") == ["FIX-050 Keep the umlauts"]
    assert tab.sees(".entry:has(#FIX-050)")
    assert tab.texts("#in-history") == ["1 in History"]
    tab.press(Keys.ESCAPE)
    assert tab.each(".release", "one.open") == [True, False]
    assert view(tab) == ("", [], EVERY)


@pytest.mark.parametrize("size", [(1200, 700), (700, 500), PHONE], ids=str)
def test_a_search_from_far_down_and_a_shared_address_show_their_match(tab, address, size):
    tab.open(address + "?state=blocked", size)
    assert tab.sees(row("FIX-003"))
    tab.open(address + "#TASK-159", size).press("/filler")
    assert tab.sees(row(FILLERS[0]))
    assert tab.sees("[name=q]")


def test_keyboard(tab, address):
    tab.open(address).press(Keys.TAB, Keys.ENTER, Keys.TAB)
    assert tab.has_focus("[name=q]")
    tab.press("header", Keys.DOWN, Keys.DOWN, Keys.ENTER)
    assert tab.has_focus(row("FEAT-002.1"))
    assert "columns match" in tab.texts(row("FEAT-002.1", "dd"))[0]


@pytest.mark.parametrize(("key", "holding"), [(Keys.UP, None), (Keys.TAB, Keys.SHIFT)], ids=["up", "tab"])
def test_the_focus_is_never_under_the_toolbar(tab, address, key, holding):
    tab.open(address + "#TASK-130", (700, 500))
    tab.run(
        "document.activeElement.scrollIntoView(); scrollBy(0, -arguments[0] - 10)",
        tab.find("#toolbar").size["height"],
    )
    assert tab.each("#toolbar", "one.getBoundingClientRect().top") == [0]
    for _ in range(4):
        tab.press(key, holding=holding)
        assert tab.sees(".task :focus")
    assert not tab.has_focus(row("TASK-130"))


def test_all_that_a_row_waits_for_is_drawn_and_linked_both_ways(tab, address):
    tab.open(address)
    assert tab.texts(".task .why:not(.alarm)")[:2] == ["waits for FIX-003, Phase 1"] * 2
    assert set(tab.each(".edge", "[one.dataset.from, one.dataset.to, one.classList].join(' ')")) == {
        "FEAT-001 TASK-004 edge met",
        "FIX-003 TASK-004 edge",
        "phase-1 TASK-004 edge",
        "FIX-003 TASK-004.1 edge inherited",
        "phase-1 TASK-004.1 edge inherited",
    }
    for link, place in [
        (row("TASK-004.1", "[href='#phase-1']"), row("phase-1")),
        (row("phase-1", "[href^='#node']"), "#node-phase-1"),
        ("#node-FIX-003", row("FIX-003")),
        (row("FIX-003", "dd [href='#TASK-004']"), row("TASK-004")),
        (row("TASK-004", "[href^='#node']"), "#node-TASK-004"),
        ("#node-FEAT-001", ".entry:has(#FEAT-001)"),
        ("#node-phase-1", row("phase-1")),
    ]:
        tab.click(link)
        assert tab.has_focus(place) and tab.sees(place), link


def test_a_node_traces_its_arrows_and_leads_through_a_filter(tab, address):
    tab.open(address + "?lane=billing#node-FIX-003")
    tab.until(lambda: tab.each(".edge.traced", "one.dataset.to") == MAIN[1:])
    tab.press(Keys.ENTER)
    assert view(tab) == ("#FIX-003", [], EVERY)
    assert tab.sees(row("FIX-003", "dl"))


def test_on_a_phone_a_cut_drawing_says_so_and_one_tap_clears_the_filters(tab, address):
    assert tab.open(address).texts(".hint, #clear") == []
    tab.open(address + "?lane=billing&state=open&priority=P1", PHONE)
    tab.until(lambda: tab.texts(".hint") == ["Scroll sideways to see all 5 connected items."])
    assert tab.sees("#clear")
    tab.click("#clear")
    assert view(tab) == ("", [], EVERY)


@pytest.mark.parametrize("width", [320, 700])
def test_nothing_overflows_when_narrow(tab, address, width):
    tab.open(address + "?state=open", (width, 640))
    tab.run("document.querySelectorAll('details, .task').forEach((one) => {one.open = 1; one.hidden = 0})")
    too_wide = "one.scrollWidth > one.clientWidth && (one.id || one.tagName)"
    assert not list(filter(None, tab.each("html, section, .task, .entry, #phases li", too_wide)))


def test_html_and_script_links_stay_text(tab, page, tmp_path):
    # Without the policy, so that the escaping is seen to hold alone.
    tab.open(without("<meta http-equiv[^>]*>", page, tmp_path) + "?q=<img+src=x>#<img src=x>")
    places = "h1, #TASK-004 .title, #TASK-004 dd, #blockers, #people, #phases b, #phases ul, .entry .caution"
    for place in places.split(", "):
        assert HTML in tab.find(place).get_property("textContent"), place
    assert tab.run("return window.ran") is None
    strangers = "img, [onerror], a[href]:not([href^='#']), script:not(body > :last-child)"
    assert tab.run("return document.querySelectorAll(arguments[0]).length", strangers) == 0


def test_the_policy_stops_any_other_script(tab, address):
    tab.open(address).run("document.body.appendChild(document.createElement('script')).text = 'window.ran=1'")
    tab.until(lambda: tab.run("return complaints.pop()"))
    assert tab.run("return window.ran") is None


def test_without_script(tab, page, tmp_path):
    tab.open(without("<script>.*</script>", page, tmp_path))
    assert matching(tab) == EVERY
    assert tab.texts("#filters, #clear, #missing, #nothing") == []
    tab.click(row("FEAT-002.2"))
    assert tab.sees(row("FEAT-002.2", "dl"))


def luminance(colour):
    parts = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_contrast(tab, address, scheme, request):
    if tab.driver.name != "chrome":
        pytest.skip("only Chromium can be told the colour scheme")
    wish = {"name": "prefers-color-scheme", "value": scheme}
    tab.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [wish]})
    request.addfinalizer(lambda: tab.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []}))
    back = luminance(tab.open(address).run("return getComputedStyle(document.body).backgroundColor"))
    assert (back > 0.5) == (scheme == "light")
    for colour in set(tab.each("main span", "getComputedStyle(one).color")):
        dark, light = sorted((back, luminance(colour)))
        assert (light + 0.05) / (dark + 0.05) >= 4.5, colour
