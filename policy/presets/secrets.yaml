# Keeps these closed whatever else a policy grants. It has no wildcard and nothing in the workspace,
# so that it suits the landlock engine: block a project's .env files yourself. That engine reports
# blocked-missing for an entry that is absent from a place that you make writable.
name: secrets
description: Blocks well-known credential files in the home and in /etc

filesystem:
  blocked:
    # Keys and password stores.
    - ~/.ssh
    - ~/.gnupg
    - ~/.password-store
    - ~/.local/share/keyrings
    - ~/.local/share/kwalletd
    - ~/.config/sops/age
    - ~/.config/op
    # Forges and package registries.
    - ~/.netrc
    - ~/.git-credentials
    - ~/.config/git/credentials
    - ~/.config/gh
    - ~/.config/glab-cli
    - ~/.npmrc
    - ~/.pypirc
    - ~/.cargo/credentials
    - ~/.cargo/credentials.toml
    - ~/.gem/credentials
    - ~/.m2/settings.xml
    - ~/.gradle/gradle.properties
    - ~/.cache/huggingface/token
    # Clouds, clusters and databases.
    - ~/.aws
    - ~/.azure
    - ~/.config/gcloud
    - ~/.oci
    - ~/.kube
    - ~/.docker/config.json
    - ~/.config/containers/auth.json
    - ~/.config/rclone
    - ~/.terraform.d/credentials.tfrc.json
    - ~/.vault-token
    - ~/.pgpass
    - ~/.my.cnf
    # Coding agents' logins.
    - ~/.claude/.credentials.json
    - ~/.codex/auth.json
    - ~/.copilot/config.json
    - ~/.config/github-copilot
    - ~/.gemini/oauth_creds.json
    # Browsers' cookies and passwords.
    - ~/.mozilla
    - ~/.config/chromium
    - ~/.config/google-chrome
    # What was typed.
    - ~/.bash_history
    - ~/.zsh_history
    # The host's own.
    - /etc/shadow
    - /etc/gshadow
    - /etc/ssl/private
