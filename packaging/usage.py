"""Read a program's --help into a tree of commands. A line that does not fit is an error."""
import re
import subprocess
from dataclasses import dataclass, field

COMMAND = re.compile(r"  ([a-z-]+(?: [a-z-]+)?) +([A-Z].*)")
ENTRY = re.compile(r"  (-[\w-]+|[A-Z_]+=\w+)(?: ([A-Z][^ ]*))? +(.+)")
HEADINGS = ("Commands:", "Options:", "Environment:")


@dataclass
class Entry:
    """An option, or a variable of the environment."""
    name: str
    value: str
    help: str


@dataclass
class Command:
    words: list
    summary: str = ""
    synopsis: str = ""  # what follows the words; empty for a group that has no help of its own
    text: str = ""
    options: list = field(default_factory=list)
    environment: list = field(default_factory=list)
    children: dict = field(default_factory=dict)

    @property
    def name(self):
        return " ".join(self.words)

    def walk(self):
        yield self
        for child in self.children.values():
            yield from child.walk()


def ask(*argv):
    return subprocess.check_output(argv, encoding="utf-8")


def fields(pattern, line):
    match = pattern.fullmatch(line)
    if not match:
        raise ValueError(f"cannot make out this line of --help: {line!r}")
    return match.groups("")


def add_child(program, parent, words, summary):
    """`policy check` is listed as two words, and the group `policy` has no line."""
    for word in words[:-1]:
        if word not in parent.words:
            parent = parent.children.setdefault(
                word, Command([*parent.words, word], f"The {word} commands"))
    parent.children[words[-1]] = read(program, [*parent.words[1:], words[-1]], summary)


def read(program, words=(), summary=""):
    command = Command([program.name, *words], summary)
    first, *paragraphs = ask(program, *words, "--help").strip().split("\n\n")
    (command.synopsis,) = fields(re.compile(f"Usage: {command.name} ?(.*)"), first)
    for paragraph in paragraphs:
        heading, *lines = re.sub(r"\n {4,}", " ", paragraph).split("\n")
        if heading not in HEADINGS:
            command.text += paragraph + "\n\n"
        elif heading == "Commands:":
            for name, about in (fields(COMMAND, line) for line in lines):
                add_child(program, command, name.split(), about)
        else:
            entries = command.options if heading == "Options:" else command.environment
            entries += (Entry(*fields(ENTRY, line)) for line in lines)
    return command
