# Install into a virtual environment in the workspace. The base gives pip a private cache.
name: python
description: Python and pip, with PyPI

filesystem:
  read_only: [~/.pyenv, ~/.local/share/uv/python, ~/.local/lib, /etc/pip.conf]

exec:
  allow: [python3, python, pip3, pip, sh, env]

network:
  allow: [pypi.org:443, files.pythonhosted.org:443]
