"""Drives the console in Chromium. With PROBATIVE_SCREENSHOTS set to a folder, it keeps a picture of each state."""

import contextlib
import os
import re
from pathlib import Path

from conftest import PROJECT, browser_page, http, wait_until
from playwright.sync_api import expect

AXE = PROJECT / "node_modules" / "axe-core" / "axe.min.js"
# Reports are framed in a sandbox, and have a check of their own. React Aria keeps an announcement for some
# seconds after the button that it speaks of is gone.
RUN_AXE = """async () => {
    const { violations } = await axe.run({ exclude: "[data-live-announcer]" }, { iframes: false });
    return violations.map((found) => `${found.id}: ${found.nodes[0].html}`);
}"""
LOOKS = [("wide", 1280, 800, "light"), ("phone", 390, 800, "dark")]
expect.set_options(timeout=60_000)


class Console:
    def __init__(self, page, url, key):
        self.page, self.url, self.key = page, url, key
        self.report = page.frame_locator("iframe")
        self.dialog = page.get_by_role("dialog")

    def api(self, path, body=None, method=None):
        method = method or ("GET" if body is None else "POST")
        return http(method, f"{self.url}/api/v1{path}", body, key=self.key)

    def replay(self, **request):
        """Completes a replay of the example, and gives its id."""
        run = self.api("/evaluations/replay", {"connector_id": "example", **request})["id"]
        wait_until(lambda: self.api(f"/runs/{run}")["status"] not in ("queued", "running"))
        return run

    def open(self, address):
        self.page.goto(f"{self.url}/#{address}")

    def sign_in(self, key=None):
        self.field("Your API key").fill(key or self.key)
        self.press("Sign in")

    def go(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def button(self, name, within=None):
        """A button by its text, with or without its key."""
        return (within or self.page).get_by_role("button", name=re.compile(f"^{re.escape(name)}( [A-Z1-4])?$"))

    def press(self, name, within=None):
        self.button(name, within).first.click()

    def confirm(self, name):
        self.press(name, self.dialog)
        expect(self.dialog).to_have_count(0)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def drop(self, path):
        """Drops a file as a person does, through the browser's own drag and drop."""
        zone = self.page.locator(".drop")
        zone.scroll_into_view_if_needed()
        box = zone.bounding_box()
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        browser = self.page.context.new_cdp_session(self.page)
        for step in ["dragEnter", "dragOver", "drop"]:
            browser.send("Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": data})
        expect(zone).to_contain_text(path.name)

    def says(self, text, within=None):
        expect((within or self.page).locator("body")).to_contain_text(text)

    def looks_right(self, state, text):
        """On a desktop and on a phone in the dark, the page is accessible and does not scroll sideways."""
        self.says(text)
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        for look, width, height, scheme in reversed(LOOKS):
            self.page.set_viewport_size({"width": width, "height": height})
            self.page.emulate_media(color_scheme=scheme)
            if folder := os.environ.get("PROBATIVE_SCREENSHOTS"):
                self.page.screenshot(path=Path(folder) / f"{state}-{look}.png", full_page=True, caret="initial")
            violations = self.page.evaluate(RUN_AXE)
            assert not violations, f"{state}, {look}: {violations}"
            assert self.page.evaluate("document.documentElement.scrollWidth") <= width, f"{state}, {look}"


@contextlib.contextmanager
def console_at(url, key):
    """A browser that fails the test on a script's error, a breach of the policy or a request to another host."""
    problems = []
    with browser_page() as first:
        context = first.context.browser.new_context()
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda message: "Failed to load" in message.text or problems.append(message.text))
        context.on("request", lambda request: url in request.url or problems.append(request.url))
        context.set_default_timeout(60_000)
        yield Console(context.new_page(), url, key)
    assert not problems


@contextlib.contextmanager
def signed_in(desk):
    with desk.serving() as url, console_at(url, desk.key()) as console:
        console.open("/")
        console.sign_in()
        console.says("Sign out")
        yield console
