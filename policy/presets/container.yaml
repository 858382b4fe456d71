# Lets an ordinary image run: it can read itself, and write where programs keep their data. It has
# no network, and any of its programs may run. Extend it with `network`, `exec` and `blocked`.
#
# It is for containers only. On a host, it would grant reading every file.
name: container
description: Lets an ordinary image run; for containers only

filesystem:
  read_only: /
  read_write:
    - $WORKSPACE
    - /data
    - /dev/console
    - /dev/mqueue
    - /home
    - /root
    - /run
    - /srv
    - /var
