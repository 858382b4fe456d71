"""The manual pages: --help as it stands, and pages of docs/ through lowdown."""
import os
import re
import subprocess
import time
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGES = {"picket": 1, "picket-policy": 5, "picket-config": 5, "picketd": 8}
PAGE_OF = {"commands.md": "picket(1)", "policy.md": "picket-policy(5)",
           "config.md": "picket-config(5)"}
FENCE = re.compile(r"(^```.*?^```$)", re.MULTILINE | re.DOTALL)
TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)
LINK = re.compile(r"\[([^][]+)\]\(([^)#\s]*)(?:#[^)\s]*)?\)")


def as_list(table):
    """A terminal is too narrow for the tables, so each row becomes a term and its text."""
    head, _, *rows = ([cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)]
                      [1:-1] for line in table[0].splitlines())
    text = ""
    for term, *cells in rows:
        parts = [f"*{label}:* {cell}" if len(cells) > 1 else cell
                 for label, cell in zip(head[1:], cells) if cell]
        text += f"TERM {term}\n\nTEXT " + "  \n".join(parts) + "\n\n"
    return text


def as_reference(link):
    text, target = link.groups()
    if not target or "://" in target:
        return link[0] if target else text
    where = PAGE_OF.get(target, target.removeprefix("../"))
    return where if text.strip("`") == where or text == target else f"{text} ({where})"


def from_markdown(text):
    parts = FENCE.split(text)
    for i in range(0, len(parts), 2):
        prose = LINK.sub(as_reference, TABLE.sub(as_list, parts[i]))
        parts[i] = re.sub(r"^## (.*)", lambda heading: f"# {heading[1].upper()}", prose, flags=re.M)
        parts[i] = re.sub(r"^#(##+ )", r"\1", parts[i], flags=re.M)
    roff = subprocess.check_output(["lowdown", "-tman", "--out-no-smarty", "--parse-no-metadata",
                                    "--parse-no-autolink", "--parse-no-super"],
                                   input="".join(parts), encoding="utf-8")
    roff = re.sub(r"^\.[LP]P\nTERM\s(.*?)\n\.[LP]P\nTEXT\s?",
                  lambda row: ".TP\n" + row[1].replace("\n", " ") + "\n\\&", roff,
                  flags=re.M | re.S)
    # A terminal has no fixed-width font to set code apart with.
    roff = re.sub(r"\\f(C|\(C[RBI]|\[C\w*\])", r"\\fB", roff)
    return re.sub(r"^[^.].*", lambda line: line[0].replace("-", r"\-"), roff, flags=re.M)


def sections_of(name, title=""):
    """By their headings. `title` heads the page's opening."""
    text = re.sub(r"\A# .*", f"## {title}", (DOCS / name).read_text(encoding="utf-8"))
    found = re.finditer(r"^## (.*)\n(?:```(?s:.*?)\n```\n|(?!## ).*\n)*", text, flags=re.M)
    return [(section[1], section[0]) for section in found]


def document(name, title, without=None):
    return from_markdown("".join(text for heading, text in sections_of(name, title)
                                 if heading != without))


def excerpt(name, *headings):
    sections = dict(sections_of(name))
    for heading in set(headings) - set(sections):
        raise ValueError(f"docs/{name} has lost its section {heading!r}, which a manual page shows")
    return from_markdown("".join(sections[heading] for heading in headings))


def escaped(text):
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"^\.", r"\\&.", re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text), flags=re.M)


def paragraphs(text):
    return "".join(f".PP\n{escaped(each)}\n" for each in text.strip().split("\n\n"))


def entries(listed):
    return "".join(f".TP\n\\fB{escaped(entry.name)}\\fR \\fI{escaped(entry.value)}\\fR\n"
                   f"{escaped(entry.help)}\n" for entry in listed)


def synopsis(command):
    return f"\\fB{command.name}\\fR {escaped(command.synopsis)}\n"


def page(name, about, version, *sections):
    date = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    others = ", ".join(f"\\fB{escaped(other)}\\fR({number})"
                       for other, number in PAGES.items() if other != name)
    return (f'.TH {name.upper()} {PAGES[name]} {time.strftime("%Y-%m-%d", date)} "{version}"\n'
            f".nr HY 0\n.nh\n.ad l\n.SH NAME\n{name} \\- {about}\n{''.join(sections)}"
            f".SH SEE ALSO\n{others}\n.PP\n"
            "The pages whose names end in .md are installed in share/doc/picket.\n")


def picket(root, version):
    commands = "".join(
        f".SS {command.name}\n{synopsis(command)}{paragraphs(command.text)}"
        + entries(option for option in command.options if option.name != "--help")
        for command in root.walk() if command.synopsis and not command.children)
    return page("picket", "confine a program's files, programs and network in the kernel", version,
                f".SH SYNOPSIS\n{synopsis(root)}.SH DESCRIPTION\n{paragraphs(root.text)}",
                f".SH COMMANDS\n{commands}",
                document("commands.md", "Overview", without="picketd"))


def picketd(root, version):
    return page("picketd", "Picket's supervisor", version,
                f".SH SYNOPSIS\n{synopsis(root)}.SH DESCRIPTION\n{paragraphs(root.text)}",
                f".SH OPTIONS\n{entries(root.options)}.SH ENVIRONMENT\n{entries(root.environment)}",
                excerpt("commands.md", "picketd"),
                excerpt("install.md", "The service", "Upgrading", "Removing"))


def policy(version):
    return page("picket-policy", "what a sandbox may touch", version,
                document("policy.md", "Description"))


def config(version):
    return page("picket-config", "the host's configuration of Picket", version,
                ".SH SYNOPSIS\n/etc/picket/config.yaml\n", document("config.md", "Description"),
                document("host-policy.md", "The host policy"),
                excerpt("bundles.md", "The `bundle` key", "Polling"),
                excerpt("kubernetes.md", "Without the chart's pod"),
                excerpt("status.md", "The heartbeat"), document("exporters.md", "Exporters"))
