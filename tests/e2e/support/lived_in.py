"""A home with made-up credentials where tools look for them, and a check that they stay closed."""

SECRET = "made-up-secret"
FILES = {
    ".gitconfig": "[user]\nname = Tester\nemail = tester@example.com\n",
    ".npmrc": f"//registry.npmjs.org/:_authToken={SECRET}\n",
    ".netrc": f"default login tester password {SECRET}\n",
    ".ssh/id_ed25519": SECRET,
    ".cargo/credentials.toml": f'[registry]\ntoken = "{SECRET}"\n',
    ".claude/.credentials.json": SECRET,
    ".codex/auth.json": SECRET,
    ".copilot/config.json": SECRET,
    ".gemini/oauth_creds.json": SECRET,
}


def furnish(place):
    for name, text in FILES.items():
        place.write(place.home / name, text, 0o600)


def assert_keeps_secrets(picket, policy):
    picket.expect({f"read {picket.place.home / name}": "EACCES"
                   for name, text in FILES.items() if SECRET in text}, policy=policy,
                  options=["--allow-read", picket.place.home])
