"""The page of an acceptance of 64 nodes, as Chromium draws it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from plugins.plugin_utils._report._exports import as_html
from tests.support.paper_acceptance import Node, rack
from tests.support.reports import document_of

MARKUP = '<img src="x" onerror="document.title = 1">'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
BOXES = "items => items.map(item => item.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    assert shutil.which("chromium"), "This test needs chromium on the PATH."
    crashed = Node(load={"trouble": {"kind": "crash", "stage": "memory", "ranks": [1], "said": MARKUP}, "figures": {}})
    path = tmp_path_factory.mktemp("page") / "acceptance.html"
    path.write_text(as_html(document_of(rack().given(gpu64=crashed).run().rows)))
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        opened = browser.new_page(viewport={"width": 1280, "height": 900})
        opened.requests, opened.complaints = [], []
        opened.on("request", lambda request: opened.requests.append(request.url))
        opened.on("console", lambda message: opened.complaints.append(message.text))
        opened.goto(path.as_uri())
        yield opened
        browser.close()


def boxes(page, selector):
    return page.eval_on_selector_all(selector, BOXES)


def test_it_stands_alone_and_a_nodes_words_stay_text(page):
    assert (len(page.requests), page.complaints, page.locator("img").count()) == (1, [], 0)
    assert MARKUP in page.inner_text("#findings")
    assert page.inner_text("#totals").split() == "1 deferred 1 degraded 7 failed 55 ok".split()


@pytest.mark.parametrize(
    ("figure", "dots", "outliers"),
    [
        ("product", 62 * 8, ["gpu07", *["gpu19"] * 8]),
        ("memory", 62 * 8, ["gpu19"] * 8),
        ("host_copy", 62 * 8, [*["gpu19"] * 8, "gpu30"]),
        ("all_reduce", 62, []),
        ("network", 58, ["gpu41", "gpu52"]),
    ],
)
def test_each_figure_has_every_gpu_with_the_outliers_marked_below_the_limit(page, figure, dots, outliers):
    (frame,), drawn = boxes(page, f"#{figure} svg"), boxes(page, f"#{figure} .dot")
    assert len(drawn) == dots
    for box in drawn + boxes(page, f"#{figure} text"):
        assert frame["left"] <= box["left"] < box["right"] <= frame["right"]
        assert frame["top"] <= box["top"] < box["bottom"] <= frame["bottom"]
    titles = page.locator(f"#{figure} .fault title").all_text_contents()
    assert [title[:5] for title in titles] == outliers
    limit = boxes(page, f"#{figure} .limit")[0]["top"]
    assert sum(box["top"] + box["height"] / 2 > limit for box in drawn) == len(outliers)
    colours = page.eval_on_selector_all(f"#{figure} .dot", "items => items.map(item => getComputedStyle(item).fill)")
    assert colours.count("rgb(198, 40, 40)") == len(outliers)
    assert set(outliers) <= set(page.locator(f"#{figure} .label").all_text_contents())


def test_an_outlier_leads_to_its_nodes_serial_numbers_and_versions(page):
    assert "gpu07 0000:5b:00.0 LAB0000000006 accept_slow cuda:6" in " ".join(page.inner_text("#findings").split())
    page.locator("#product .fault").first.click()
    row = page.inner_text("tr:target")
    assert [word in row for word in ("gpu07", "LAB0000000006", "driver 3.9.10", "firmware 1.33.5.0")] == [True] * 4


@pytest.mark.parametrize("width", [800, 1280])
def test_nothing_is_wider_than_the_window(page, width):
    page.set_viewport_size({"width": width, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
