# The policy that demo.sh runs under. Whatever is not granted here, or by the base, is denied.
name: demo

filesystem:
  read_write: [$WORKSPACE]
  blocked: [.env, ~/.ssh]

exec:
  allow: [bash, git, /usr/lib/git-core, python3, curl]

network:
  allow: [192.0.2.10:8000]
