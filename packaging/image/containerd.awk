# Prints containerd's config.toml with the lines that Picket's pod adds, or with `spec` empty without
# them. `plugin` is the CRI plugin's name, and `ours` the path of Picket's spec. The caller has
# containerd check the result.
BEGIN { MARK = " # added by Picket" }

function name_spec() {
    print "base_runtime_spec = \"" spec "\"" MARK
}

# A tool that rewrites the file drops comments.
index($0, MARK) || (/^[ \t]*base_runtime_spec[ \t]*=/ && index($0, ours)) { next }

/^[ \t]*\[/ {
    in_runtime = spec != "" && $0 ~ /\.containerd\.runtimes\.[^].]+\][ \t]*(#.*)?$/
    print
    if (in_runtime)
        name_spec()
    if (in_runtime && $0 ~ /\.runtimes\.["']?runc["']?\]/)
        has_runc = 1
    next
}

in_runtime && /^[ \t]*base_runtime_spec[ \t]*=/ {
    if ($0 ~ /=[ \t]*(""|'')/)
        next
    print FILENAME ":" FNR ": a runtime has a base_runtime_spec of its own" >"/dev/stderr"
    has_failed = 1
}

{ print }

END {
    if (spec != "" && !has_runc) {
        print "[plugins.\"" plugin "\".containerd.runtimes.runc]" MARK
        print "runtime_type = \"io.containerd.runc.v2\"" MARK
        name_spec()
    }
    exit has_failed
}
