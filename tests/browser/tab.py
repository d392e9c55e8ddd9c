"""A tab of the viewer: its controls by their labels, and its picture as pixels."""

import base64
import io
import time
from typing import ClassVar

import numpy as np
from PIL import Image

PATIENCE_MS = 60_000

# The picture is copied in the same task, before another frame can come.
UNTIL_AT_REST = """([patience, copy]) => new Promise((resolve, reject) => {
  const canvas = document.getElementById("picture");
  const observer = new MutationObserver(check);
  function check() {
    if (canvas.getAttribute("aria-busy") !== "false") return;
    observer.disconnect();
    resolve(copy && canvas.toDataURL());
  }
  setTimeout(() => reject(new Error("the picture never came to rest")), patience);
  // Input is delivered before a frame's callbacks.
  requestAnimationFrame(() => {
    observer.observe(canvas, { attributes: true });
    check();
  });
})"""

# Timers of one length fire in the order that they were set.
AFTER_THE_ADDRESS_IS_WRITTEN = """async () => {
  const { WRITE_EVERY_MS } = await import("./address.js");
  await new Promise(resolve => setTimeout(resolve, WRITE_EVERY_MS));
  return location.hash;
}"""


def mask(picture, color):
    return (abs(picture[..., :3].astype(int) - color) <= 12).all(axis=-1)


def area(picture, color):
    return int(mask(picture, color).sum())


def place(picture, color):
    """The middle of the pixels of a colour, as x and y."""
    rows, columns = np.nonzero(mask(picture, color))
    assert len(rows) > 0, f"nothing is {color}"
    return np.array([columns.mean(), rows.mean()]) + 0.5


def read_picture(file):
    return np.asarray(Image.open(file).convert("RGB"))


def picture_in(url):
    return read_picture(io.BytesIO(base64.b64decode(url.partition(",")[2])))


class Tab:
    SIZE: ClassVar = {"width": 1100, "height": 600}
    MIDDLE = np.array([550, 300])

    def __init__(self, page):
        self.page = page
        self.faults = []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._note)

    def _note(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def __getitem__(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def find(self, selector):
        return self.page.locator(selector)

    def unfold(self, panel):
        self.find(f"{panel} summary").first.click()

    def enter(self, label, text):
        self[label].fill(str(text))
        self[label].press("Enter")

    def press(self, *keys):
        self.find("#picture").focus()
        for key in keys:
            self.page.keyboard.press(key)

    def drag(self, start, by, **button):
        """From something in the scene, once the page has learnt how far away it is."""
        self.page.mouse.move(*start)
        self.page.mouse.down(**button)
        self.find("#marks .pivot circle").wait_for()
        self.page.mouse.move(*np.add(start, by), steps=3)
        self.page.mouse.up(**button)

    def download(self, button):
        with self.page.expect_download() as download:
            self.button(button).click()
        return download.value

    def rest(self):
        """Waits for the last frame of the newest view."""
        self.page.evaluate(UNTIL_AT_REST, [PATIENCE_MS, False])
        return self

    def picture(self):
        """At rest, and without the panels."""
        return picture_in(self.page.evaluate(UNTIL_AT_REST, [PATIENCE_MS, True]))

    def glimpse(self):
        """Whatever is on show, which may be lossy, at the size of the window."""
        picture = picture_in(self.find("#picture").evaluate("canvas => canvas.toDataURL()"))
        return np.asarray(Image.fromarray(picture).resize(tuple(self.SIZE.values())))

    def picture_once(self, condition, at_rest=True):
        """For a change that starts only when the server has answered."""
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not condition(picture := self.picture() if at_rest else self.glimpse()):
            assert time.monotonic() < deadline, "the picture never changed as it should"
        return picture

    def fragment(self):
        """Of the address, with its `#`, once it has followed the view."""
        return self.rest().page.evaluate(AFTER_THE_ADDRESS_IS_WRITTEN)

    def place(self, color):
        return place(self.picture(), color)

    def area(self, color):
        return area(self.picture(), color)

    def inspected(self):
        names, values = (self.find(f"#inspector {tag}").all_text_contents() for tag in ("dt", "dd"))
        return dict(zip(names, values, strict=True))
