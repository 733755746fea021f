"""Debian's browsers with their own use of the network switched off, and servers for them on this machine."""

import json
import re
import shutil
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# On top of WebDriver's own, which stop updates, telemetry and safe browsing.
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "dom.push.connection.enabled": False,
    "browser.region.network.url": "",
    "dom.ipc.processPrelaunch.enabled": False,
    "media.cubeb.force_mock_context": True,  # without a sound card, its audio clock would stand still
}
PATIENCE_SECONDS = 20
BOX = "(r => [r.x, r.y, r.width, r.height])(e.getBoundingClientRect())"


class Browser:
    """What a user does, with the real mouse and keyboard. Scripts are expressions, and only look."""

    def until(self, expression):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := self.js(expression)):
            assert time.monotonic() < deadline, f"never true: {expression}"
            time.sleep(0.05)
        return value

    def settle(self):
        self.js("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))")

    def each(self, selector, expression="e.textContent"):
        """The expression for each element `e` that is not hidden."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.js(f"{found}.filter(e => !e.closest('[hidden]')).map(e => {expression})")

    def click(self, selector, share=0.5, drag_to=None):
        """At a share of the element's width."""
        boxes = []
        # Cards take their true height as they come near the screen, so one scroll may fall short.
        while len(boxes) < 2 or boxes[-1] != boxes[-2]:
            assert len(boxes) < 10, f"never at rest: {selector}"
            self.each(selector, "void e.scrollIntoView({block: 'nearest'})")
            self.settle()
            boxes.append(self.each(selector, BOX))
        ((left, top, width, height),) = boxes[-1]
        self.mouse(*(round(left + width * at) for at in (share, drag_to or share)), round(top + height / 2))


class Chromium(Browser):
    def __init__(self):
        from playwright.sync_api import sync_playwright

        self._playwright = sync_playwright().start()
        self._browser = self._playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        self.page, self.problems = self._browser.new_page(), []
        self.page.on("console", lambda message: self.problems.append(message.text))
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("dialog", lambda dialog: self.problems.append(dialog.message) or dialog.dismiss())
        self.open, self.back, self.js = self.page.goto, self.page.go_back, self.page.evaluate
        self.type, self.screenshot, self.reload = self.page.keyboard.type, self.page.screenshot, self.page.reload

    def mouse(self, from_x, to_x, y):
        self.page.mouse.move(from_x, y)
        self.page.mouse.down()
        self.page.mouse.move(to_x, y)
        self.page.mouse.up()

    def tab(self):
        self.page.keyboard.press("Tab")

    def paste(self):
        self.page.keyboard.press("ControlOrMeta+v")

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def close(self):
        self._browser.close()
        self._playwright.stop()


class Firefox(Browser):
    def __init__(self):
        from selenium import webdriver

        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = shutil.which("firefox-esr"), True
        options.add_argument("--headless")
        options.preferences.update(FIREFOX_PREFERENCES)
        # With the driver named, Selenium does not look for one to download.
        self._driver = webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))
        self._actions = lambda: webdriver.ActionChains(self._driver, duration=0)
        self._control, self.problems = webdriver.Keys.CONTROL, []
        self._driver.script.add_javascript_error_handler(self.problems.append)
        self.open, self.back, self.close = self._driver.get, self._driver.back, self._driver.quit
        self.screenshot, self.reload = self._driver.get_screenshot_as_png, self._driver.refresh

    def js(self, expression):
        return self._driver.execute_script(f"return ({expression})")

    def mouse(self, from_x, to_x, y):
        actions = self._actions().w3c_actions
        actions.pointer_action.move_to_location(from_x, y).pointer_down().move_to_location(to_x, y).pointer_up()
        actions.perform()

    def type(self, text):
        self._actions().send_keys(text.replace("\n", "\ue007")).perform()

    def tab(self):
        self.type("\ue004")

    def paste(self):
        self._actions().key_down(self._control).send_keys("v").key_up(self._control).perform()

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        self._driver.browsing_context.set_viewport(context=self._driver.current_window_handle, viewport=viewport)


class _WithoutRanges(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class _WithRanges(_WithoutRanges):
    def end_headers(self):
        self.send_header("Accept-Ranges", "bytes")
        super().end_headers()

    def do_GET(self):
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return super().do_GET()
        data = Path(self.translate_path(self.path)).read_bytes()
        first, last = int(asked[1]), min(int(asked[2] or len(data)), len(data) - 1)
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
        self.send_header("Content-Length", str(last + 1 - first))
        self.end_headers()
        return self.wfile.write(data[first : last + 1])


@contextmanager
def served(folder, ranges):
    """The folder's address."""
    handler = partial(_WithRanges if ranges else _WithoutRanges, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
