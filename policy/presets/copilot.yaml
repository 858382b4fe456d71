name: copilot
description: GitHub Copilot CLI, with its API

exec:
  allow: [copilot]

network:
  allow: ["*.githubcopilot.com:443", api.github.com:443]

environment:
  pass: [COPILOT_GITHUB_TOKEN]
  set:
    # The real one holds a login, and hooks that the host would run.
    COPILOT_HOME: /run/picket-sandbox/home/.copilot
