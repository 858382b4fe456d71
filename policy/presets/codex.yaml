# It also tries GitHub at each start, and works when that is refused.
name: codex
description: Codex CLI, with OpenAI's API

filesystem:
  read_only:
    - ~/.nvm/versions
    - ~/.npm-global
    - /etc/codex # an administrator's settings

exec:
  allow: [codex, node, sh, bash, env]

network:
  allow: [api.openai.com:443, auth.openai.com:443, chatgpt.com:443]

environment:
  pass: [CODEX_API_KEY, OPENAI_API_KEY]
  set:
    # The real one holds a login, and hooks that the host would run.
    CODEX_HOME: /run/picket-sandbox/home/.codex

audit:
  quiet: ab.chatgpt.com # it works without it
