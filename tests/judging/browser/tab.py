"""Chromium and Firefox behind one small interface. Places are CSS pixels from the corner of the window."""

import io
from functools import partial

import numpy as np
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.command import Command
from selenium.webdriver.support.wait import WebDriverWait

WINDOW = 1100, 950
# The page's policy forbids every request, so one that it tried would be among the violations.
_WATCH = """
    window.faults = [];
    addEventListener("error", (event) => faults.push(event.message ?? event.target.outerHTML.slice(0, 99)), true);
    addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI), true);
"""
_MIDDLE_ROW = """
    const canvas = document.querySelector("canvas");
    const row = canvas.getContext("2d").getImageData(0, canvas.height >> 1, canvas.width, 1).data;
    return [...row].filter((_, at) => at % 4 == 0);
"""
_PAINTED = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"


def chromium(program, scale):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    # The sandbox does not start for root. No host name resolves, so the browser is offline.
    flags = "headless", "no-sandbox", "disable-dev-shm-usage", "host-resolver-rules=MAP * ~NOTFOUND"
    for flag in (*flags, f"force-device-scale-factor={scale}"):
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox(program, scale):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    options.set_preference("layout.css.devPixelsPerPx", str(scale))
    options.set_preference("network.dns.disabled", True)
    options.set_preference("dom.w3c_touch_events.enabled", 1)
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


class Tab:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script
        self.resize(*WINDOW)

    def resize(self, width, height):
        """The window, with its bars."""
        self.driver.set_window_size(width, height)
        self.wait(lambda: abs(self.run("return innerWidth") - width) < 20)

    def open(self, path):
        self.check_for_faults()
        self.driver.get(path.absolute().as_uri())
        self.run(_WATCH)
        self.settle()

    def follow(self, leave):
        """Call what leads to another page, and wait for that."""
        self.check_for_faults()
        address = self.driver.current_url
        leave()
        self.wait(lambda: self.driver.current_url != address and self.run("return document.readyState") == "complete")
        self.run(_WATCH)
        self.settle()

    def check_for_faults(self):
        assert self.run("return window.faults?.splice(0) ?? []") == []
        if isinstance(self.driver, webdriver.Chrome):  # which also tells what went wrong while the page was loading
            assert self.driver.get_log("browser") == []

    def settle(self):
        self.driver.execute_async_script(_PAINTED)

    def wait(self, condition):
        WebDriverWait(self.driver, 30, poll_frequency=0.02).until(lambda _: condition())

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Of those that are shown."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((each) => each.checkVisibility({visibilityProperty: true})).map((each) => each.innerText)"""
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def box(self, selector):
        """Left, top, width and height."""
        box = self.run("return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()", selector)
        return np.array([box[name] for name in ("left", "top", "width", "height")])

    def place(self, selector, across=0.5, down=0.5):
        box = self.box(selector)
        return np.rint(box[:2] + box[2:] * [across, down])

    def screenshot(self, selector="canvas"):
        """What the screen shows there, in its own pixels and in grey. The outermost pixels are left out."""
        self.settle()
        screen = np.array(Image.open(io.BytesIO(self.driver.get_screenshot_as_png())).convert("L"), int)
        left, top, width, height = np.rint(self.box(selector) * self.run("return devicePixelRatio")).astype(int)
        return screen[top + 1 : top + height - 1, left + 1 : left + width - 1]

    def press(self, *keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._act({"type": "key", "id": "keyboard", "actions": strokes})

    def click(self, selector):
        self.find(selector).click()

    def mouse(self, *steps):
        """Each step is DOWN, UP, or a place to move to."""
        self._act(_pointer("mouse", "mouse", steps))

    def touch(self, *fingers):
        """The steps of each finger, which are taken side by side."""
        self._act(*map(partial(_pointer, "touch"), ["thumb", "forefinger"], fingers, strict=False))

    def wheel(self, place, down, across=0):
        turn = {"type": "scroll", "x": int(place[0]), "y": int(place[1]), "deltaX": across, "deltaY": down}
        self._act({"type": "wheel", "id": "wheel", "actions": [turn]})

    def let_go(self):
        self.driver.execute(Command.W3C_CLEAR_ACTIONS)

    def canvas_row(self):
        """The red of the middle row."""
        return np.array(self.run(_MIDDLE_ROW))

    def _act(self, *devices):
        self.driver.execute(Command.W3C_ACTIONS, {"actions": devices})
        self.settle()


DOWN, UP = {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}


def drag(start, end):
    return [start, DOWN, *np.linspace(start, end, 4)[1:], UP]


def _pointer(kind, name, steps):
    actions = [
        step
        if isinstance(step, dict)
        else {"type": "pointerMove", "duration": 0, "x": round(step[0]), "y": round(step[1])}
        for step in steps
    ]
    return {"type": "pointer", "id": name, "parameters": {"pointerType": kind}, "actions": actions}
