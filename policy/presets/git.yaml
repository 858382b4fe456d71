# Git on a repository in the workspace. It opens no host, since a forge takes uploads from anyone
# who brings a token: add yours to network.allow. The base supplies your name and address, and keeps
# .git/hooks and .git/config read-only.
name: git
description: Git and its helpers, with no remote and no credentials

exec:
  allow: [git, /usr/lib/git-core, /usr/libexec/git-core, sh, less, pager]
