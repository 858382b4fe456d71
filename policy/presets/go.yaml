name: go
description: The go command, with the public module proxy

exec:
  allow: [go, gofmt]

network:
  allow: [proxy.golang.org:443, sum.golang.org:443]

environment:
  set:
    # The real one holds programs that the host runs, and sources that it would build unchecked.
    GOPATH: /run/picket-sandbox/home/go
