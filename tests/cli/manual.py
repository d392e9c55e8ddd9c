"""The pages of the manual, and the code that they show."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCED = r"^(?P<indent> *)```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^(?P=indent)```$"
INDENTED = r"(?<=\n\n)(?P<indented>(?: {4}.*\n\n*)+)"
CODE = re.compile(f"{FENCED}|{INDENTED}", re.MULTILINE)


@dataclass(frozen=True)
class Page:
    name: str  # its path from the root

    @property
    def path(self):
        return ROOT / self.name

    @property
    def text(self):
        return self.path.read_text(encoding="utf-8")

    @property
    def prose(self):
        return CODE.sub("\n", self.text)

    def blocks(self, *languages):
        """The blocks of code in these languages. An indented block is in `sh`."""
        return [
            textwrap.dedent(found["fenced"] or found["indented"])
            for found in CODE.finditer(self.text)
            if (found["language"] or "sh") in languages
        ]
