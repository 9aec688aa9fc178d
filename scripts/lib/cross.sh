# shellcheck shell=bash
# Rust's standard library for other platforms. Sourced after setup.sh.

has_target() { [[ -d $(rustc --print target-libdir --target "$1") ]]; }

# need_targets TARGET...
need_targets() {
    local name missing=()
    for name in "$@"; do
        has_target "$name" || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    has rustup || fail "Rust's standard library for ${missing[*]} is missing. Install it, or rustup"
    say "Rust targets are missing: adding ${missing[*]}"
    rustup target add "${missing[@]}"
}
