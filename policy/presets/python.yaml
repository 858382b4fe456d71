# Install into a virtual environment in the workspace. The base gives pip a private cache. Your
# pip.conf stays closed, since an index's address may hold a password.
name: python
description: Python and pip, with PyPI

filesystem:
  read_only:
    - ~/.pyenv
    - ~/.local/share/uv/python
    - ~/.local/lib # what `pip install --user` has put there, which Python looks at unasked

exec:
  allow:
    - "{python3,python,pip3,pip,sh,env}"
    - "{uname,lsb_release,getopt,cut,tr}" # pip asks which system this is

network:
  allow: [pypi.org:443, files.pythonhosted.org:443]

environment:
  set:
    NETRC: /run/picket-sandbox/home/.netrc # pip would look for passwords in the real one
    UNIXCONFDIR: /usr/lib # it would list /etc to find os-release, which is here too
