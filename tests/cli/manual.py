"""The pages of the manual, and the code that they show."""

import itertools
import re
import shlex
import textwrap
from dataclasses import dataclass

from places import ROOT

SHELLS = ("sh", "bash", "shell", "console")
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

    @property
    def spans(self):
        """The pieces of code within sentences and tables."""
        return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", self.prose)]

    @property
    def commands(self):
        """The arguments of each call of the program, in the order of the page."""
        lines, end = [], 0
        for found in [*CODE.finditer(self.text), None]:
            prose = self.text[end : found and found.start()]
            lines += re.findall(r"`((?:\S*/)?lodestream\s[^`]+)`", prose)
            if found and (found["language"] or "sh") in SHELLS:
                lines += (found["fenced"] or found["indented"]).replace("\\\n", "").splitlines()
            end = found and found.end()
        return [call for line in lines if "lodestream" in line for call in _calls(line)]

    @property
    def json_files(self):
        """Each scene or path that is shown, by the last file name in the paragraph before it."""
        files = {}
        for found in CODE.finditer(self.text):
            if found["language"] == "json" and re.search('"(source|keyframes)":', found["fenced"]):
                paragraph = self.text[: found.start()].rstrip().rpartition("\n\n")[2]
                names = re.findall(r"`([\w-]+\.json)`", paragraph)
                files[names[-1] if names else None] = found["fenced"]
        return files

    @property
    def links(self):
        prose = re.sub(r"`[^`]+`", "", self.prose)
        return re.findall(r"\]\(([^)\s]+)\)", prose) + re.findall(r'(?:src|href)="([^"]+)"', prose)

    @property
    def anchors(self):
        """As GitHub makes them from the headings."""
        headings = re.findall(r"^#+ (.*)", re.sub(r"\]\([^)]*\)", "", self.prose), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def _calls(line):
    """What follows the program's name in each command of a line, such as after `ssh HOST`."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;<>")
    lexer.whitespace_split = True
    for is_operator, group in itertools.groupby(lexer, lambda word: word[:1] in "|&;<>"):
        words = list(group)
        for at, word in enumerate(() if is_operator else words[:-1]):
            if word == "lodestream" or word.endswith("/bin/lodestream"):
                yield words[at + 1 :]
                break


PAGES = [
    Page(str(path.relative_to(ROOT)))
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
]
