"""The manual's commands run, its links lead somewhere, and it has the options that --help has.

Each page's commands run in order, in a folder of their own. A file that a command needs comes from
an earlier command, from a JSON block of the manual, or from `manual_files.py`: add new names there.
"""

import json
import re
import shutil
from pathlib import Path

import pytest
from manual import PAGES, Page
from manual_files import SURVEY_POINTS, Files
from places import ROOT
from servers import NO_PROXY, serve
from viewer_client import Viewer

EXAMPLE_SITE = "https://example.org/"
OPTION = r"(?<![\w-])--[a-z][a-z-]*"
PLACEHOLDER = re.compile(r"\[.*|(INPUT|OUT|SCENE|SOURCE)\b.*|\.\.\.|…")
# Options of other programs, which the manual names in passing.
FOREIGN_OPTIONS = set()


def each(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


@pytest.fixture(scope="module")
def options(module_cli):
    """The long options of each command, and of the program itself under None."""
    overview = module_cli("--help").stdout.decode()
    helps = {None: overview}
    for command in re.findall(r"^  (\w+) ", overview.partition("SUBCOMMANDS:")[2], re.MULTILINE):
        helps[command] = module_cli(command, "--help").stdout.decode()
    assert "render" in helps
    return {command: set(re.findall(OPTION, text)) for command, text in helps.items()}


@pytest.fixture(scope="module")
def files(module_cli):
    return Files(module_cli)


def is_synopsis(words):
    """Whether it only names a command or its arguments. `demo` is whole without any."""
    bare = len(words) == 1 and words[0] != "demo" and not words[0].startswith("-")
    return bare or any(PLACEHOLDER.fullmatch(word) for word in words)


def value_of(option, words):
    return words[words.index(option) + 1] if option in words else None


def with_value(option, value, words):
    at = words.index(option) if option in words else len(words)
    return [*words[:at], option, str(value), *words[at + 2 :]]


def made_quick(words):
    if words[0] == "demo":
        words = with_value("--points", SURVEY_POINTS, words)
    if words[0] in ("demo", "render"):
        words = with_value("--size", "160x90", words)
    if span := value_of("--range", words):
        first = int(span.partition(":")[0])
        return with_value("--range", f"{first}:{first + 2}", words)
    if words[0] == "demo" or {"--orbit", "--path", "--play"} & set(words):
        words = with_value("--frames", 3, words)
    return words


class Reader:
    """Follows one page, as someone would who has the files that it names."""

    def __init__(self, page, cli, files, server):
        self.cli, self.files, self.server = cli, files, server
        self.is_guide = "guides/" in page.name
        self.shown = {k: v for other in [*PAGES, page] for k, v in other.json_files.items()}

    def provide(self, name):
        path = self.cli.folder / name
        if path.exists():
            return
        if name in self.shown:
            path.write_text(self.shown[name])
            for layer in json.loads(self.shown[name]).get("layers", []):
                self.provide(layer["source"])
        elif name in self.files:
            made = self.files[name]
            (shutil.copytree if made.is_dir() else shutil.copy)(made, path)

    def local(self, word, is_output):
        """The word with our server or folder in place of any that it names."""
        if word.startswith(EXAMPLE_SITE):
            rest = word.removeprefix(EXAMPLE_SITE)
            self.provide(rest.partition("?")[0])
            return [self.server.url(rest)]
        assert "://" not in word, f"write URLs as {EXAMPLE_SITE}..., which this test can serve"
        word = Path(word).name if word.startswith(("/", "~")) else word
        if not is_output:
            self.provide(word.partition("/")[0] or word)
        return sorted(map(str, self.cli.folder.glob(word))) if "*" in word else [word]

    def run(self, words):
        before = [None, *words]
        words = [w for at, word in enumerate(words) for w in self.local(word, before[at] == "-o")]
        words = made_quick(words)
        if words[0] == "view":
            self.view(words)
        else:
            self.finish(words)

    def finish(self, words):
        # The steps of a guide must work one after the other; other pages show alternatives.
        if not self.is_guide and words[0] in ("build", "demo", "export", "render"):
            words += {"--overwrite"} - set(words)
        if words[0] == "render" and "--report" not in words:
            (self.cli.folder / "report.json").unlink(missing_ok=True)
            words += ["--report", "report.json"]
        result = self.cli(*words, status=None, env=NO_PROXY)
        assert (result.status, "warning" in result.stderr) == (0, False), (words, result.stderr)
        if words[0] == "render":
            report = json.loads((self.cli.folder / value_of("--report", words)).read_text())
            assert any(frame["drawn"] for frame in report["frames"]), words

    def view(self, words):
        words = [*with_value("--port", 0, words), *{"--no-open"} - set(words)]
        viewer = Viewer(self.cli.start(*words, env=NO_PROXY))
        assert viewer.tab().settle().any(), words
        viewer.stop()


@each(page for page in PAGES if not all(map(is_synopsis, page.commands)))
def test_the_commands_of_a_page_run_without_a_warning(page, cli, files):
    with serve(cli.folder) as server:
        reader = Reader(page, cli, files, server)
        for words in page.commands:
            if not is_synopsis(words):
                reader.run(words)


def test_commands_are_found_wherever_a_page_shows_them(tmp_path):
    (tmp_path / "a.md").write_text(
        "Run `lodestream info\na.laz` or `lodestream`.\n\n"
        "    conda activate lodestream\n"
        "    ssh node lodestream view 'a b' # so\n\n"
        "```sh\nx/bin/lodestream render --color '#fff' \\\n  -o - | cat && lodestream demo\n```\n"
        "```python\nimport lodestream as ls\n```\n"
    )
    assert Page(str(tmp_path / "a.md")).commands == [
        ["info", "a.laz"],
        ["view", "a b"],
        ["render", "--color", "#fff", "-o", "-"],
        ["demo"],
    ]


def test_each_scene_and_path_that_is_shown_is_named_and_used_by_a_command():
    for page in PAGES:
        assert set(page.json_files) <= {word for words in page.commands for word in words}, page


def test_each_command_has_a_synopsis_and_each_synopsis_agrees_with_the_help(options):
    synopses = [words for page in PAGES for words in page.commands if is_synopsis(words)]
    for command, *rest in synopses:
        assert set(re.findall(OPTION, " ".join(rest))) <= options[command], (command, rest)
    listed = {words[0] for words in Page("docs/command-line.md").commands if is_synopsis(words)}
    assert listed == set(options) - {None}


def test_the_manual_has_every_option_and_no_other(options):
    pages = [page for page in PAGES if page.name.startswith("docs/")]
    spans = [span for page in pages for span in page.spans if span.startswith(("--", "lodestream"))]
    assert set(re.findall(OPTION, " ".join(spans))) - FOREIGN_OPTIONS == set.union(
        *options.values()
    )


def test_every_link_and_anchor_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in page.links:
            if not re.match("https?:|mailto:", link):
                name, _, anchor = link.partition("#")
                target = (page.path.parent / name).resolve() if name else page.path
                exists = target.exists() and target.is_relative_to(ROOT)
                if not exists or (anchor and anchor not in Page(str(target)).anchors):
                    broken.append(f"{page.name}: {link}")
    assert not broken
