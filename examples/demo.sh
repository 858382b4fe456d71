#!/bin/bash
# Shows real programs at work under demo.yaml, and three things that they are refused. Needs root.
#
#   examples/demo.sh [auto|lsm|landlock]
#
# It touches nothing real: the home, its secrets and the two servers are made up, in a scratch
# directory and in network and mount namespaces of its own. $PICKET_BUILD holds the programs.
set -euo pipefail
PATH=/usr/bin:/bin:/usr/sbin:/sbin

readonly LISTED=192.0.2.10:8000 UNLISTED=192.0.2.66:8000 WAIT_TENTHS=1200
examples=$(dirname "$(realpath "$0")")
build=$(realpath -m "${PICKET_BUILD:-$examples/../build}")

fail() {
    echo "demo: $1" >&2
    exit 1
}

say() {
    printf '\n== %s\n' "$1"
}

# Waits until a process that we started passes the test that follows its id.
wait_for() {
    local pid=$1 tries
    shift
    for ((tries = 0; tries < WAIT_TENTHS; tries++)); do
        "$@" 2>/dev/null && return
        kill -0 "$pid" 2>/dev/null || break
        sleep 0.1
    done
    fail "gave up waiting for: $*"
}

clean_up() {
    local pid
    for pid in $(jobs -p); do
        kill "$pid" 2>/dev/null || true
    done
    wait
    rm -rf "$scratch"
}

make_home() {
    mkdir -p "$HOME/.ssh" "$HOME/project"
    echo made-up-private-key >"$HOME/.ssh/id_ed25519"
    printf '[user]\nname = Demo\nemail = demo@example.com\n' >"$HOME/.gitconfig"
    cp "$examples/demo.yaml" "$scratch"
    cd "$HOME/project"
    echo API_TOKEN=made-up-token >.env
    git init -q -b main
}

is_listening() {
    (: <>"/dev/tcp/${1/://}")
}

start_servers() {
    ip link set lo up
    ip address add "${LISTED%:*}" dev lo
    ip address add "${UNLISTED%:*}" dev lo
    mkdir "$scratch/site"
    echo '[3, 4, 5]' >"$scratch/site/numbers.json"
    python3 -I - "$scratch/site" "$LISTED" "$UNLISTED" <<'END' &
import functools, http.server, socketserver, sys, threading
class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass
for address in sys.argv[2:]:
    host, port = address.split(":")
    server = socketserver.TCPServer((host, int(port)),
                                    functools.partial(Quiet, directory=sys.argv[1]))
    threading.Thread(target=server.serve_forever).start()
END
    wait_for $! is_listening "$UNLISTED"
}

start_supervisor() {
    mkdir "$PICKET_ROOT"
    "$build/picketd" 2>"$scratch/picketd.log" &
    (wait_for $! test -S "$PICKET_ROOT/picketd.sock") ||
        fail "picketd did not start: $(<"$scratch/picketd.log")"
}

# Shows a bash script, and runs it in a sandbox.
confined() {
    local events=$1 script=$2
    printf "$ picket run -p demo.yaml -- bash -c '%s'\n" "$script"
    "$build/picket" run --engine "$engine" -p "$scratch/demo.yaml" --events "$scratch/$events" \
        -- bash -c "$script" </dev/null 2>&1
}

# The line of the first denial of a target.
denial() {
    grep -F '"verdict":"denied"' "$scratch/$1" | grep -F -m 1 "\"target\":\"$2\""
}

show_honest_work() {
    say "Honest work runs as usual: curl fetches, python3 computes, git commits."
    confined honest.jsonl "set -e
    curl -sS -o numbers.json http://$LISTED/numbers.json
    python3 -c \"import json; print(sum(json.load(open(0))))\" <numbers.json >total
    git add total
    git commit -m \"The total is \$(<total)\"" || fail "the honest work failed"
    [[ $(git log --format=%s) == "The total is 12" ]] || fail "the commit is missing"
    ! grep -F '"verdict":"denied"' "$scratch/honest.jsonl" || fail "the honest work met a denial"
}

# A script that works outside a sandbox must fail inside, with an event for its target.
show_refusal() {
    local title=$1 target=$2 script=$3
    say "$title"
    bash -c "$script" >/dev/null || fail "that fails even with no sandbox"
    ! confined refused.jsonl "$script" || fail "that was not refused"
    denial refused.jsonl "$target" >>"$scratch/denials" || fail "that was not reported"
}

show() {
    say "The policy. The home holds an SSH key and a project, and two servers are running."
    grep -v -e '^#' -e '^$' "$scratch/demo.yaml"
    show_honest_work
    show_refusal "A secret file: the kernel refuses, and Picket says so." "$HOME/.ssh/id_ed25519" \
        "python3 -c \"import sys; print(open(sys.argv[1]).read())\" ~/.ssh/id_ed25519"
    show_refusal "A program that is not listed." "$(realpath /usr/bin/base64)" "base64 total"
    show_refusal "An address that is not listed." "$UNLISTED" \
        "curl -sS http://$UNLISTED/numbers.json"
    say "With --events FILE each denial is also a line of JSON, like this one."
    head -n 1 "$scratch/denials"
    say "The work got done, and all three tries were refused and reported."
}

if [[ ${1:-} != --inside ]]; then
    [[ $EUID == 0 ]] || fail "needs root; run it with sudo, or use make demo"
    [[ -x $build/picket && -x $build/picketd ]] || fail "$build has no picket; run make first"
    # The environment is emptied: sudo's variables would have the sandboxes run as the real user.
    exec env -i PICKET_BUILD="$build" TMPDIR="${TMPDIR:-/var/tmp}" LANG=C.UTF-8 \
        "$(command -v unshare)" --net --mount "$examples/demo.sh" --inside "${1:-auto}"
fi
[[ $(readlink /proc/self/ns/net) != "$(readlink "/proc/$PPID/ns/net")" ]] ||
    fail "--inside is for this script's own use"

engine=$2
umask 022
scratch=$(realpath "$(mktemp -d -t picket-demo.XXXXXX)")
trap clean_up EXIT
export PATH HOME=$scratch/home PICKET_ROOT=$scratch/picket
unset TMPDIR
mount -t tmpfs -o mode=755 tmpfs /run

make_home
start_servers
start_supervisor
show
