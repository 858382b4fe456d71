x-common: &common {pids: 9}
base: false
name: build
filesystem:
  read_write: [$WORKSPACE, ~/.cache/pip]
  read_only: $WORKSPACE/deploy
  blocked:
    - "**/*.pem"
    - {path: "**/.env*", except: "**/.env.example"}
exec:
  allow: [sh, git, make, python3]
network:
  allow: [10.1.0.0/16:5432]
  listen: 3000
environment:
  pass: "PIP_*"
  set: {CI: "1"}
resources: {<<: *common, cpu: 2, memory: 1.5g, timeout: 10m}
