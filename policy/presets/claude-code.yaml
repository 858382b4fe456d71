name: claude-code
description: Claude Code, with Anthropic's API

exec:
  allow: [claude]

network:
  allow: [api.anthropic.com:443, claude.ai:443, platform.claude.com:443]

environment:
  pass: [ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN]
  set:
    # The real one holds a login, and hooks that the host would run.
    CLAUDE_CONFIG_DIR: /run/picket-sandbox/home/.claude
