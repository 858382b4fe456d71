name: gemini
description: Gemini CLI, with the Gemini API

filesystem:
  read_only:
    - ~/.nvm/versions
    - ~/.npm-global
    - /etc/gemini-cli # an administrator's settings

exec:
  allow: [gemini, node, sh, bash, env]

network:
  allow: [generativelanguage.googleapis.com:443]

environment:
  pass: [GEMINI_API_KEY]
  set:
    # The real one holds a login, and hooks that the host would run.
    GEMINI_CLI_HOME: /run/picket-sandbox/home

audit:
  quiet: play.googleapis.com # it works without it
