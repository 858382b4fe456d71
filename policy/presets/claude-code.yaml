# It starts each run with no login and no history, so give it a key or a token.
name: claude-code
description: Claude Code, with Anthropic's API

filesystem:
  read_only:
    - ~/.local/share/claude # its own installer's
    - ~/.nvm/versions
    - ~/.npm-global
    - /etc/claude-code # an administrator's settings

exec:
  allow: [claude, sh, bash, env]

network:
  allow:
    - api.anthropic.com:443
    - claude.ai:443 # these two are for logging in
    - platform.claude.com:443

environment:
  pass: [ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN]
  set:
    # The real one holds a login, and hooks that the host would run.
    CLAUDE_CONFIG_DIR: /run/picket-sandbox/home/.claude
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" # updates and telemetry, whose hosts are closed

audit:
  quiet: [/etc/machine-id, "/proc/[0-9]*/coredump_filter"] # it works without them
