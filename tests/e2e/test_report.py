"""`picket audit report`: the file, and the page as Chromium shows it.

With PICKET_SCREENSHOTS=DIR, the tests leave pictures of their pages there."""
import json
import os
import re
import stat

import pytest

from support import host
from support.browser import Browser
from support.picket import Picket
from support.written_log import WrittenLog

pytestmark = [pytest.mark.any_engine, pytest.mark.users("root")]

# Each name, and how the page spells it.
HOSTILE = {name: name for name in [
    "</script><script>window.injected=1</script>", "<!--<script>", "{{script}}{{nonce}}",
    "<img src=x onerror=window.injected=1>", "\"'`\\&amp;", "\u05d0\u05d1/\u05d2.txt"]} | {
    "two\nlines\x1b[2J\x7f": r"two\x0alines\x1b[2J\x7f",
    "invoice\u202efdp.exe\u2028": r"invoice\xe2\x80\xaefdp.exe\xe2\x80\xa8",
    "not-utf8-\udcff\udcc0": r"not-utf8-\xff\xc0"}
LONG = "/".join(["W" * 250] * 12)
ROWS = "#events tbody tr"
TARGETS = f"{ROWS} td:last-child > code:first-child"


@pytest.fixture(scope="module")
def browser():
    with Browser() as browser:
        yield browser


@pytest.fixture
def own(place, engine, own_installation):
    return Picket(place, engine, own_installation)


@pytest.fixture
def log(own_installation):
    return WrittenLog(own_installation)


def report(picket, *options, name="report.html", **how):
    return picket.place.run(picket.program, "audit", "report", "-o", name, *options, **how)


def show(browser, picket, *options):
    done = report(picket, *options)
    assert done.returncode == 0, done.stderr
    browser.open(picket.place.work / "report.html")
    browser.assert_quiet()
    return done


def assert_fits(browser, name):
    browser.each("#clear", "(e.click(), document.activeElement.blur(), scrollTo(0, 0))")
    for width, scheme in ((1280, "light"), (1280, "dark"), (375, "light"), (375, "dark")):
        browser.emulate(width, scheme)
        assert browser.each("html", "e.scrollWidth <= e.clientWidth") == [True]
        if directory := os.environ.get("PICKET_SCREENSHOTS"):
            browser.screenshot(f"{directory}/report-{name}-{width}-{scheme}.png")


def totals(browser):
    return dict(zip(browser.texts("#totals dt"), browser.texts("#totals dd")))


def tree(browser):
    """Each process's command, behind a space for each ancestor."""
    return browser.each(".command > code", "' '.repeat((function depth(at) { return at ? depth("
                        "at.parentElement.closest('.process')) + 1 : -1 })(e.closest('.process')))"
                        " + e.textContent")


def test_the_file_is_private_and_replaced_whole(own, log):
    log.add()
    user = host.user("ordinary")
    page = own.place.write("report.html", "old")
    with page.open() as old:
        done = report(own, env={"SUDO_UID": str(user.uid), "SUDO_GID": str(user.gid)})
        assert (done.returncode, done.stderr, old.read()) == (0, "", "old")
    assert (stat.S_IMODE(page.stat().st_mode), page.stat().st_uid) == (0o600, user.uid)
    assert os.listdir(own.place.work) == [page.name]
    assert report(own, name="-").stdout.startswith("<!DOCTYPE html>")


def test_only_a_regular_file_is_replaced(own):
    kept = own.place.write(own.place.outside / "kept")
    own.place.symlink("link", kept)
    os.lchown(own.place.symlink("planted", own.place.outside), 4242, 4242)
    for name, words in {"link": "not a regular file", ".": "not a regular file",
                        "planted/kept": "symlink", "missing/a": "No such file"}.items():
        done = report(own, name=name)
        assert done.returncode == 1 and words in done.stderr
    assert kept.read_text() == "made-up\n"
    assert own.place.run(own.program, "audit", "report").returncode == 2


@pytest.mark.host_only
@pytest.mark.users("ordinary")
def test_a_real_run_with_hostile_names(own, own_installation, log, browser):
    log.add(owner=0, target="/of-another-user")
    own_installation.start()
    outside = own.place.outside
    paths = [own.place.write(f"{outside}/{name}") for name in [*HOSTILE, LONG]]
    build = own.shell(f"echo a > out; sh -c 'cat {own.place.secret()} out; ls'; sleep .2; "
                      "bash -c 'echo > /dev/tcp/192.0.2.10/443'; true",
                      options=["--name", "build"])
    hostile = own.run("cat", *paths, options=["--name", "hostile"])
    denied = build.events.denials().total() + hostile.events.denials().total()
    show(browser, own)
    assert "another-user" not in (own.place.work / "report.html").read_text()
    assert totals(browser)["Denied"] == str(denied) and totals(browser)["Sandboxes"] == "2"
    assert browser.text("#lost h2") == "Nothing was lost"

    browser.fill("sandbox", hostile.events[0]["sandbox"])
    browser.fill("verdict", "denied")
    browser.click(f"{ROWS}:last-child button")
    shown = [f"{outside}/{name}" for name in [*HOSTILE.values(), LONG]]
    assert browser.texts(TARGETS) == shown
    browser.click("#tree .actions .more")
    assert browser.texts(".process .action > code")[:-1] == shown[:-1]
    assert [command[:4] for command in tree(browser)] == ["cat "]

    browser.fill("sandbox", build.events[0]["sandbox"])
    assert [re.match(r" *\S+", command)[0] for command in tree(browser)] \
        == ["sh", " sh", "  cat", " bash"]

    browser.click("#clear")
    browser.fill("text", "ONERROR=window")
    browser.fill("kind", "file")
    assert browser.texts(TARGETS) == [shown[3]]
    assert browser.evaluate("[typeof injected, document.scripts.length, document.images.length]") \
        == ["undefined", 2, 0]
    browser.assert_quiet()
    assert_fits(browser, "real")


@pytest.mark.host_only
def test_the_page_names_pods_host_policies_and_bundles(own, log, browser):
    log.add(pod="web-0", namespace="shop", host_policy="<b>corp")
    log.note("lifecycle", "heartbeat", sandbox=None, bundle_version=7, detail="2 lagging",
             heartbeat={"lagging_count": 2})
    show(browser, own)
    assert browser.texts(f"{ROWS} .facts") == [
        "because of the host policy <b>corp · rule default · pod shop/web-0 · record 1",
        "bundle version 7 · 2 lagging · record 2"]
    assert "pod shop/web-0" in browser.text("#tree .about")
    for text in ("shop/web", "corp"):
        browser.fill("text", text)
        assert browser.texts(TARGETS) == ["/f1"]


@pytest.mark.host_only
def test_the_page_may_load_nothing_and_parse_no_markup(own, browser):
    show(browser, own)
    assert browser.text("#empty") == "There are no events in the log yet."
    assert browser.evaluate("fetch('data:,x').then(() => 'loaded', () => 'refused')") == "refused"
    assert browser.evaluate("try { document.body.innerHTML = '<b>' } catch (e) { e.name }") \
        == "TypeError"
    assert_fits(browser, "empty")


@pytest.mark.host_only
def test_the_tree_with_unknown_parents_and_reused_pids(own, log, browser):
    log.note("lifecycle", "start", argv=["make"])
    log.exec(10, 9, "make")
    log.exec(11, 10, "env", "cc", "a b.c")
    log.exec(11, 10, "cc", "a b.c")
    log.add(pid=11, ppid=10, exe="/usr/bin/cc", target="/first")
    log.exec(13, 12, "ld")
    log.add(pid=12, ppid=10, exe="/usr/bin/make", target="/forked")
    log.exec(11, 13, "strip")
    log.add(pid=11, ppid=13, exe="/usr/bin/strip", target="/second")
    log.exec(21, 20, "stray")
    log.add(pid=30, ppid=31, exe="/a")
    log.add(pid=31, ppid=30, exe="/b")
    show(browser, own)
    assert tree(browser) == ["make", " env cc 'a b.c'", "  cc 'a b.c'", " /usr/bin/make", "  ld",
                             "   strip", "stray", "/a", " /b"]
    assert "parent 20 is not on this page" in browser.text("#tree")
    browser.fill("text", "/second")
    assert tree(browser) == ["make", " /usr/bin/make", "  ld", "   strip"]
    assert browser.texts(".action > code") == ["/second"]
    browser.click("#clear")
    browser.click("#denied-only")
    assert "stray" not in tree(browser) and "make" in tree(browser)
    browser.assert_quiet()


@pytest.mark.host_only
def test_time_and_rankings_by_keyboard(own, log, browser):
    for at, count in ((0, 1), (600, 5), (1200, 2)):
        log.add(at=at, count=count)
    show(browser, own)
    assert browser.texts("#top-denied code") == ["/f2", "/f3", "/f1"]
    assert browser.texts("#top-rules b") == ["8"]
    browser.fill("from", "2025-03-01T09:40")
    assert browser.texts(TARGETS) == ["/f2", "/f3"]
    browser.fill("to", "2025-03-01T09:45")
    assert browser.texts(TARGETS) == ["/f2"]

    browser.each("#clear", "e.focus()")
    browser.press("Enter")
    browser.each("#top-denied li:first-child button", "e.focus()")
    browser.press("Enter")
    assert browser.texts(TARGETS) == ["/f2"]
    browser.each("#clear", "e.click()")
    browser.each(".column[tabindex='0']", "e.focus()")
    browser.press("End")
    browser.press("Enter")
    assert browser.texts(TARGETS) == ["/f3"]
    browser.press("/")
    assert browser.each(":focus", "e.name + e.value") == ["text"]
    browser.assert_quiet()


@pytest.mark.host_only
def test_filters_hide_no_loss_and_nothing_weaker(own, log, browser):
    log.note("lifecycle", "start", sandbox_name="lax", weaker=["blocked-globs"])
    log.add(at=60, sandbox_name="lax")
    log.note("loss", at=61, reason="kernel-buffer", count=7)
    log.add(at=62, sandbox="bbbb00000002")
    show(browser, own, "--verdict", "denied", "--since", "2025-03-01T09:31Z")
    assert len(browser.texts(ROWS)) == 2 and "--verdict denied" in browser.text("#scope")
    assert browser.text("#lost h2") == "7 events were lost"
    assert "lax: blocked-globs" in browser.text("#weaker")

    log.write("garbled\n")
    show(browser, own, "--sandbox", "bbbb")
    assert browser.texts("#findings h2") == ["Events may be missing",
                                             "Not known whether any ran weaker"]


@pytest.mark.host_only
def test_a_huge_log_gives_a_bounded_page_with_exact_totals(own, log, browser):
    log.add(target="/rare", rule="policy.yaml:4")
    log.add(target="/quiet", sandbox="bbbb00000002")
    log.note("lifecycle", "start", argv=["<" * 5000] * 100, weaker=["blocked-globs"])
    log.note("loss", at=300, reason="kernel-buffer", count=1234)
    log.write("".join(log.line(at=n * n / 1e6, target=f"/flood/{'x' * 400}/{n}", count=2)
                      for n in range(40000)))
    log.write("".join(log.line(at=900, kind="exec", op="exec", verdict="allowed", target="/bin/sh",
                               pid=n + 1, ppid=n) for n in range(1, 5001)))
    assert "narrow it" in show(browser, own).stderr
    assert (own.place.work / "report.html").stat().st_size < 13 << 20
    assert totals(browser) == {"Denied": "80,002", "Allowed": "5,000", "Lost": "1,234",
                               "Sandboxes": "2", "Log records": "45,004"}
    assert "of 45,004 records" in browser.text("#left-out")
    assert "weaker than written" in browser.text("#weaker h2")
    assert browser.texts("#top-rules b") == ["80,001", "1"]
    assert browser.texts("#top-denied b")[0] == "≥ 2"
    data = json.loads(browser.text("#data"))
    assert [sum(series) for series in zip(*data["bins"])] == data["totals"]
    for target in ("/rare", "/quiet"):
        browser.fill("text", target)
        assert browser.texts(TARGETS) == [target] and "left out" in browser.text("#matches")
    browser.assert_quiet()
    assert_fits(browser, "huge")
