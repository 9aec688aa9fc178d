# shellcheck shell=bash disable=SC2154 # setup.sh defines `tools`.
# A Rust toolchain for other platforms. Sourced after setup.sh.

# The last version for which conda-forge is known to have all of these packages.
conda_rust_version=1.93.1

has_target() { [[ -d $(rustc --print target-libdir --target "$1") ]]; }

# need_targets TARGET...: leaves on PATH a Rust that has their standard libraries, or else its own
# source to build them from. That one comes from conda-forge, where there is micromamba.
need_targets() {
    local name missing=()
    for name in "$@"; do
        has_target "$name" || missing+=("$name")
    done
    if [[ ${#missing[@]} == 0 ]]; then
        return
    elif has micromamba; then
        use_conda_rust
    elif has rustup; then
        say "Rust targets are missing: adding ${missing[*]}"
        rustup target add "${missing[@]}"
    else
        fail "Rust's standard library for ${missing[*]} is missing. Install rustup or micromamba"
    fi
}

use_conda_rust() {
    local prefix=$tools/conda-rust
    if [[ ! -x $prefix/bin/cargo ]]; then
        say "Rust for Android and Windows is missing: installing it in $prefix"
        micromamba create -y -q -p "$prefix" --override-channels -c conda-forge \
            {rust,rust-src,rust-std-aarch64-linux-android,rust-std-x86_64-pc-windows-msvc}="$conda_rust_version"
    fi
    # A folder of its own keeps two compilers from rebuilding each other's work.
    export PATH=$prefix/bin:$PATH CARGO_TARGET_DIR=$target/cross
    export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
}
