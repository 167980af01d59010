"""Take the manual's pictures from a running demo, with the Chromium that the browser tests use.

usage: python -m scripts.take_screenshots URL

Start the demo first, with `make run`.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from playwright.sync_api import Locator, Page, expect

from headwater.client import Client
from headwater.local.demo.warehouse import FEATURED_TABLE
from tests.web.browser import chromium, new_page

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
READABLE_CARD_WIDTH = 170
# Playwright does not always report an idle network on a page with a drawing, so each page gets this long to load.
SETTLING_MILLISECONDS = 4000


class Picture(NamedTuple):
    name: str
    path: str
    theme: Literal["light", "dark"] = "light"
    height: int = 760
    prepare: Callable[[Page], None] | None = None


def _centre(element: Locator) -> tuple[float, float]:
    box = element.bounding_box()
    assert box
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def _zoom_in_on_the_asset(page: Page) -> None:
    card = page.locator(".card.home")
    (x, y), (middle_x, middle_y) = _centre(card), _centre(page.locator(".canvas"))
    page.mouse.move(x, y + 200)
    page.mouse.down()
    page.mouse.move(middle_x, middle_y + 200, steps=2)
    page.mouse.up()
    while (box := card.bounding_box()) and box["width"] < READABLE_CARD_WIDTH:
        page.get_by_role("button", name="Zoom in").click()


def _unfold_the_map(page: Page) -> None:
    page.get_by_label("Show all upstream of bronze").click()
    page.locator("article", has_text="storefront").wait_for()
    page.locator(".canvas").press("0")


def pictures(client: Client) -> list[Picture]:
    """List the pictures, with the ids that this demo has."""
    table = client.get("/assets", namespace=FEATURED_TABLE.namespace, name=FEATURED_TABLE.name)["items"][0]["id"]
    job = client.get("/jobs", name="load_payments.copy_refunds")["items"][0]["id"]
    return [
        Picture("lineage", f"/assets/{table}?field=NET_AMOUNT", prepare=_zoom_in_on_the_asset),
        Picture("map", "/datastores/silver", "dark", prepare=_unfold_the_map),
        Picture("job", f"/jobs/{job}"),
        Picture("timeline", f"/assets/{table}/timeline", height=400),
    ]


def main(url: str) -> None:
    with Client(url) as client, chromium() as browser:
        page = new_page(browser)
        for picture in pictures(client):
            page.set_viewport_size({"width": 1440, "height": picture.height})
            page.emulate_media(color_scheme=picture.theme)
            page.goto(url + picture.path)
            page.wait_for_timeout(SETTLING_MILLISECONDS)
            expect(page.locator('.loading, [aria-busy="true"]')).to_have_count(0)
            if picture.prepare:
                picture.prepare(page)
            page.locator("h1").click()  # This leaves no control hovered or focused.
            page.screenshot(path=IMAGES / f"{picture.name}.png")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1].rstrip("/"))
