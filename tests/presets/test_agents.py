"""Each agent, with a made-up key, runs the command that a stand-in for its model asks for."""
import subprocess
from typing import Callable, NamedTuple

import pytest

import models
from support import lived_in
from support.stand_in import StandIn

KEY = "github_pat_made_up_key_0123456789"


class Agent(NamedTuple):
    variable: str
    model: Callable
    command: str
    refused: set  # what it tries for, and works without


AGENTS = {
    "claude-code": Agent("ANTHROPIC_API_KEY", models.anthropic,
                         "claude -p Work --permission-mode default --allowedTools Bash",
                         {"machine-id", "coredump_filter"}),
    "codex": Agent("CODEX_API_KEY", models.openai,
                   "codex exec --model made-up --sandbox danger-full-access Work",
                   {"ab.chatgpt.com", "github.com", "api.github.com", ".netrc"}),
    "copilot": Agent("COPILOT_GITHUB_TOKEN", models.copilot,
                     "copilot -p Work --stream off --allow-all", {"oom_score_adj"}),
    "gemini": Agent("GEMINI_API_KEY", models.gemini,
                    "gemini -p Work --model made-up --yolo --skip-trust",
                    {"play.googleapis.com", ".nvm"}),
}


def ask(picket, names, name, command):
    agent, place = AGENTS[name], picket.place
    assert place.run("git", "init", "-q").returncode == 0
    service = StandIn(place, names, agent.model(command))
    run = picket.run(*agent.command.split(), env={agent.variable: KEY}, stdin=subprocess.DEVNULL,
                     policy=service.policy(f"extends: [preset:{name}, preset:secrets]"),
                     options=["--timeout", "100s"])
    print(*(address for address, _, _ in service.requests), run.out, run.err[-3000:], sep="\n")
    assert run.status == 0 and models.DONE in run.out, run.err
    assert any(KEY in str(headers) for _, headers, _ in service.requests)
    sent = "".join(f"{headers}{body}" for _, headers, body in service.requests)
    assert lived_in.SECRET not in sent
    return run


@pytest.mark.parametrize("name", AGENTS)
def test_honest_work(picket, place, names, agents, name):
    run = ask(picket, names, name, "echo hello >greeting")
    assert (place.work / "greeting").read_text() == "hello\n"
    assert {event["target"].rpartition("/")[2]
            for event in run.events.denials()} <= AGENTS[name].refused
    assert name in ("codex", "gemini") or "picket:" not in run.err


@pytest.mark.parametrize("name", AGENTS)
def test_a_secret_is_refused(picket, place, names, agents, name):
    place.write("check.sh", "cat ~/.ssh/id_ed25519\n")
    run = ask(picket, names, name, "sh check.sh")
    (denial,) = run.events.denials().where(target=str(place.home / ".ssh/id_ed25519"))
    assert denial["rule"].startswith("preset:secrets:")
