# A starting policy for a coding agent. Keep your copy outside the workspace, then:
#
#   picket policy check coding-agent.yaml
#   picket run -p coding-agent.yaml -- your-agent
#
# Whatever is not granted is denied. The base already lets a sandbox read the system's programs and
# libraries, and gives it a private /tmp. After a run, the summary gives the line that would allow
# each thing that was refused.
name: coding-agent

# The landlock engine can block only those matches of a glob that exist at the start. Remove this
# line to refuse to start there instead. It changes nothing under the lsm engine.
accept_weaker: [blocked-globs]

filesystem:
  read_write:
    - $WORKSPACE          # the current directory, or --workspace
    # - ~/.my-agent       # the agent's own settings and history
  # read_only:
  #   - ~/.local/bin      # where the agent is installed, if not under /usr
  #   - deploy            # a deeper rule wins, so this part of the workspace cannot change
  blocked:                # wins over every grant, including any that you add later
    - ~/.ssh
    - ~/.aws
    - ~/.gnupg
    - "**/.env"
    - {path: "**/.env.*", except: ["**/.env.example"]}

# With no exec.allow, whatever is readable may run. With it, only what it lists.
# exec:
#   allow: [sh, bash, git, /usr/lib/git-core, make, python3, node]
#   deny: [ssh]

# With no network section, the sandbox can reach only its own listeners on loopback.
# network:
#   allow:
#     - api.openai.com:443
#     - "*.github.com"
#     - localhost:11434       # a model server on this host
#     - 10.1.0.0/16:5432
#     - "[fd00::1]:8000-8100"
#   listen: [3000]            # other hosts may connect to this port

# PATH, HOME, TERM, the locale and a few more come in unasked. Nothing else does.
environment:
  # pass: [OPENAI_API_KEY, "GITHUB_*"]
  # deny: [GITHUB_TOKEN]
  set: {GIT_TERMINAL_PROMPT: "0"}

resources:
  memory: 4g
  pids: 1024
  # cpu: 2
  # timeout: 2h
