"""Reading the page as its tests need to."""

HEAT = "of every representation with every metric"


def ready(page):
    """The results are unpacked after the page has loaded."""
    page.wait_for_selector("body:not(.static)", state="attached")
    return page


def go(page, address="", width=1280):
    """Bring a shared page to a known state."""
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate(
        "(to) => (history.pushState(0, '', '#' + to), dispatchEvent(new Event('popstate')))",
        address,
    )
    return page


def pipelines(page):
    return page.locator("#leaderboard td.pipeline button").all_text_contents()


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button, exact=True).first.click()
    return download.value


def saved(page, button):
    return downloaded(page, button).path().read_text(encoding="utf-8")


def plotted(plot):
    """A chart's traces. It is drawn only once it comes into view."""
    plot.scroll_into_view_if_needed()
    plot.locator(".main-svg").first.wait_for()
    return plot.evaluate("plot => plot.data")
