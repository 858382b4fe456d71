name: gemini
description: Gemini CLI, with the Gemini API

exec:
  allow: [gemini]

network:
  allow: [generativelanguage.googleapis.com:443]

environment:
  pass: [GEMINI_API_KEY]
  set:
    # The real one holds a login, and hooks that the host would run.
    GEMINI_CLI_HOME: /run/picket-sandbox/home
