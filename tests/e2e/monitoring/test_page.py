"""The status page, in Chromium. MILLRACE_SCREENSHOTS names a folder to keep pictures of it in."""

import os
import re
from contextlib import closing
from pathlib import Path

import pytest

from tests.e2e.monitoring.browser import Browser
from tests.e2e.monitoring.watching import WATCHED, address_of, lagging_group
from tools.process import wait_until

pytestmark = [pytest.mark.millrace_only, pytest.mark.layouts("tap2")]

GROUP = '<img src=x onerror="window.injected=1">&amp;</td>'
CLIENT = "<script>window.injected=1</script><b>é</b>"
IN_RATE = "#charts section:nth-child(2) .legend .series-0 b"


def check_looks(browser):
    backgrounds = set()
    for width, scheme in ((1280, "light"), (1280, "dark"), (360, "light")):
        browser.emulate(width, scheme)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        backgrounds.add(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
        if folder := os.environ.get("MILLRACE_SCREENSHOTS"):
            browser.screenshot(Path(folder) / f"{scheme}-{width}.png")
    assert len(backgrounds) == 2


def check_figures(browser, status):
    """A key that the status lacks would show as a dash, and throw nothing."""
    (identity,) = browser.texts("#identity")
    assert re.search(r" up \d+ min \d+ s · cluster \S{22} · controller 1$", identity)
    connections, *partitions = browser.texts("#tiles dd")
    assert connections.isdigit()
    assert partitions == [str(status["cluster"]["partitions"])] * 2 + ["0"] * 3
    replicas = [str(shard["replicas"]) for shard in status["shards"]]
    assert browser.texts("#shards td:nth-child(5)") == replicas
    assert "data0" in browser.texts("#ports td")


def test_the_page_follows_the_broker_and_keeps_names_as_text(new_broker):
    broker = new_broker(WATCHED).start()
    lagging_group(broker, GROUP, 1234, CLIENT)
    lagging_group(broker, "w" * 200, 5)
    origin = "http://{}:{}/".format(*address_of(broker))

    with closing(Browser()) as browser:
        browser.call("Page.navigate", url=origin)
        browser.await_text("#state", "running")
        browser.await_text("#groups td", GROUP)
        cells = browser.texts("#groups tbody tr:first-child td")
        assert cells == [GROUP, "1,234", "1,234", "1", "1", "Stable", CLIENT]
        assert browser.texts("#groups td *") == []
        assert browser.evaluate("window.injected") is None
        check_figures(browser, broker.status())

        client = broker.connect()
        topic = client.create_topic()

        def shows_traffic():
            client.append(topic, bytes(20_000))
            drawn = "document.querySelector('#charts .line')?.getAttribute('d').split('L').length"
            return "iB" in browser.texts(IN_RATE)[0] and (browser.evaluate(drawn) or 0) > 4

        wait_until(shows_traffic, "the charts to move", 120)
        check_looks(browser)

        fetched = {sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")}
        assert f"{origin}status.json" in fetched
        assert all(url.startswith(origin) for url in fetched)
        assert browser.seen("Log.entryAdded") == []
        # Even the page's own code could not turn text into markup.
        attempt = "try { document.body.innerHTML = '<b>'; } catch (error) { error.name }"
        assert browser.evaluate(attempt) == "TypeError"

        broker.stop()
        browser.await_text("#state", "unreachable")
        assert browser.seen("Runtime.exceptionThrown") == []
