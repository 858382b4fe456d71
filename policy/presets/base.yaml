# What every policy is granted unless it says `base: false`.
name: base
description: What ordinary programs need in order to start; every policy has it

filesystem:
  read_only:
    # Programs and libraries.
    - /usr
    - /bin
    - /sbin
    - /lib
    - /lib32
    - /lib64
    - /libx32
    # The parts of /etc that hold no secrets.
    - /etc/alternatives
    - /etc/bash.bashrc
    - /etc/bash_completion
    - /etc/bash_completion.d
    - /etc/ca-certificates
    - /etc/debian_version
    - /etc/fonts
    - /etc/gai.conf
    - /etc/gitattributes
    - /etc/gitconfig
    - /etc/gnutls
    - /etc/group
    - /etc/host.conf
    - /etc/hostname
    - /etc/hosts
    - /etc/inputrc
    - /etc/ld.so.cache
    - /etc/ld.so.conf
    - /etc/ld.so.conf.d
    - /etc/ld.so.preload
    - /etc/locale.alias
    - /etc/localtime
    - /etc/lsb-release
    - /etc/magic
    - /etc/mime.types
    - /etc/networks
    - /etc/nsswitch.conf
    - /etc/os-release
    - /etc/passwd
    - /etc/perl
    - /etc/pki/ca-trust
    - /etc/pki/tls/certs
    - /etc/profile
    - /etc/profile.d
    - /etc/protocols
    - /etc/python3
    - /etc/python3.*
    - /etc/resolv.conf
    - /etc/services
    - /etc/shells
    - /etc/ssl/certs
    - /etc/ssl/openssl.cnf
    - /etc/terminfo
    - /etc/timezone
    - /etc/vim
    # The sandbox's own processes, and facts about the hardware.
    - /proc
    - /sys/devices/system/cpu
    - /sys/devices/system/node
    - /sys/kernel/mm

  read_write:
    - /dev/full
    - /dev/null
    - /dev/ptmx
    - /dev/pts
    - /dev/random
    - /dev/tty
    - /dev/urandom
    - /dev/zero
    - /proc/[0-9]*/task/[0-9]*/comm # naming a thread

  private:
    - /tmp
    - /dev/shm

  # What user 0 could read in /proc about the host, even with no capability.
  blocked:
    - /proc/cmdline
    - /proc/kallsyms
    - /proc/key-users
    - /proc/keys
    - /proc/kpagecgroup
    - /proc/kpagecount
    - /proc/kpageflags
    - /proc/slabinfo
    - /proc/timer_list
    - /proc/vmallocinfo
