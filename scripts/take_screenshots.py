"""Take the manual's pictures from a running demo, with the Chromium that the browser tests use.

usage: python -m scripts.take_screenshots URL

Start the demo first, with `make run`.
"""

import sys
from pathlib import Path
from typing import Literal

from playwright.sync_api import expect

from headwater.client import Client
from headwater.local.demo.warehouse import FEATURED_TABLE
from tests.web.browser import chromium, new_page

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def views(client: Client) -> dict[str, tuple[str, Literal["light", "dark"]]]:
    """Return the path and the theme of each picture, by its name."""
    table = client.get("/assets", namespace=FEATURED_TABLE.namespace, name=FEATURED_TABLE.name)["items"][0]["id"]
    job = client.get("/jobs", name="load_payments.copy_refunds")["items"][0]["id"]
    return {
        "lineage": (f"/assets/{table}?field=NET_AMOUNT", "light"),
        "map": ("/datastores/silver", "dark"),
        "job": (f"/jobs/{job}", "light"),
        "timeline": (f"/assets/{table}/timeline", "light"),
    }


def main(url: str) -> None:
    with Client(url) as client, chromium() as browser:
        page = new_page(browser)
        page.set_viewport_size({"width": 1440, "height": 760})
        for name, (path, theme) in views(client).items():
            page.emulate_media(color_scheme=theme)
            page.goto(url + path, wait_until="networkidle")
            expect(page.locator('.loading, [aria-busy="true"]')).to_have_count(0)
            page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1].rstrip("/"))
