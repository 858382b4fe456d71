# The base gives it a private build cache. With exec.allow, add `go env GOROOT` if it is not one of
# these, and /tmp/go-build*, from which tests run.
name: go
description: The go command, with the public module proxy

exec:
  allow: [go, gofmt, /usr/lib/go, /usr/lib/golang, /usr/local/go]

network:
  allow: [proxy.golang.org:443, sum.golang.org:443]

environment:
  set:
    # The real one holds programs that the host runs, and sources that it would build unchecked.
    GOPATH: /run/picket-sandbox/home/go
    NETRC: /run/picket-sandbox/home/.netrc # go would look for passwords in the real one
