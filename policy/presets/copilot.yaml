name: copilot
description: GitHub Copilot CLI, with its API

filesystem:
  read_only:
    - ~/.nvm/versions
    - ~/.npm-global
    - /etc/github-copilot # an administrator's settings

exec:
  allow: [copilot, node, sh, bash, env]

network:
  allow: ["*.githubcopilot.com:443", api.github.com:443]

environment:
  pass: [COPILOT_GITHUB_TOKEN]
  set:
    # The real one holds a login, and hooks that the host would run.
    COPILOT_HOME: /run/picket-sandbox/home/.copilot

audit:
  quiet: "/proc/[0-9]*/oom_score_adj" # it works without it
