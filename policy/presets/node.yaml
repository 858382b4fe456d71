# The base gives npm a private cache, and an empty ~/.npmrc: the real one may hold a token.
name: node
description: Node.js and npm, with the public npm registry

filesystem:
  read_only: ~/.nvm/versions

exec:
  allow: [node, npm, npx, sh, env]

network:
  allow:
    - registry.npmjs.org:443
    - registry.yarnpkg.com:443 # the same packages, as yarn.lock names them
