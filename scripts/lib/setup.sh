# shellcheck shell=bash
# Finds what the scripts need, and installs what is missing. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
target=$(mkdir -p "${CARGO_TARGET_DIR:-$root/target}" && cd "${CARGO_TARGET_DIR:-$root/target}" && pwd)
# What is fetched, but not installed on the system, lives here.
tools=$target/tools
export CARGO_TARGET_DIR=$target

say() { printf '==> %s\n' "$*" >&2; }

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

# The first of the arguments that is a file.
first_file() {
    local path
    for path in "$@"; do
        if [[ -f $path ]]; then
            echo "$path"
            return
        fi
    done
    return 1
}

can_be_root() { [[ $(id -u) == 0 ]] || has sudo; }

# as_root COMMAND...: says what to run, if it cannot run it.
as_root() {
    if [[ $(id -u) == 0 ]]; then
        "$@"
    elif has sudo; then
        sudo "$@"
    else
        fail "this needs root, and there is no sudo. As root, run: $*"
    fi
}

apt_offers() { [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) == *'Candidate: '[0-9]* ]]; }

refresh_package_lists() {
    [[ ${package_lists_are_fresh:-} ]] || as_root apt-get update -qq >&2 || say "apt-get update failed; using the lists at hand"
    package_lists_are_fresh=yes
}

# install_packages WHAT DEBIAN_PACKAGE...
install_packages() {
    local what=$1
    local all="The demo and the tests need, in all: g++ libshaderc-dev glslang-dev spirv-tools libvulkan1"
    all+=" mesa-vulkan-drivers vulkan-validationlayers"
    shift
    has apt-get || fail "$what is missing. Install it with your system's package manager (Debian calls it: $*). $all"
    can_be_root || fail "$what is missing. As root, run: apt-get update && apt-get install $*"$'\n'"$all"
    say "$what is missing: installing $*"
    refresh_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >&2 ||
        fail "could not install $*"
}

# need_command COMMAND DEBIAN_PACKAGE...
need_command() { has "$1" || install_packages "$@"; }

rust_version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/Cargo.toml")

has_rust() {
    local found
    has cargo && found=$(rustc --version 2>/dev/null | cut -d' ' -f2) &&
        printf '%s\n' "$rust_version" "$found" | sort --version-sort --check=quiet
}

# Uses the Rust on PATH or in the home folder. Failing those, it installs one that only this checkout sees.
need_rust() {
    has_rust && return
    PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    has_rust && return
    export RUSTUP_HOME=$tools/rustup CARGO_HOME=$tools/cargo RUSTUP_TOOLCHAIN=stable
    PATH=$CARGO_HOME/bin:$PATH
    has_rust && return
    say "Rust $rust_version or later is missing: installing it in $tools"
    need_command curl curl ca-certificates
    curl --proto '=https' -fsSL https://sh.rustup.rs |
        RUSTUP_INIT_SKIP_PATH_CHECK=yes sh -s -- -y -q --no-modify-path --profile minimal -c clippy -c rustfmt >&2 || true
    hash -r
    has_rust || fail "could not install Rust. Install $rust_version or later from https://rustup.rs"
}

# links_shaderc FLAG...: whether a program that uses shaderc links with these flags.
links_shaderc() {
    mkdir -p "$tools"
    echo 'void *shaderc_compiler_initialize(); int main() { return !shaderc_compiler_initialize(); }' |
        cc -x c - -x none -o "$tools/shaderc-probe" "$@" 2>/dev/null
}

# Debian 12's libshaderc.so has undefined symbols. A linker script of that name stands in for it,
# and leads to the static libraries.
use_static_shaderc() {
    local library libraries=()
    for library in shaderc_combined glslang MachineIndependent GenericCodeGen OSDependent OGLCompiler SPIRV HLSL \
        SPIRV-Tools-opt SPIRV-Tools; do
        [[ ! -f $(cc -print-file-name="lib$library.a") ]] || libraries+=("-l$library")
    done
    mkdir -p "$tools/shaderc"
    echo "GROUP(${libraries[*]} -lstdc++ -lm)" >"$tools/shaderc/libshaderc.so"
    links_shaderc -L"$tools/shaderc" -lshaderc || return
    export SHADERC_LIB_DIR=$tools/shaderc

    # Cargo does not notice the variable, so a build that went without it must be removed.
    local output
    for output in "$target"/{debug,release}/build/shaderc-sys/*/run/stdout; do
        if [[ -f $output ]] && ! grep -qF "=$(realpath "$SHADERC_LIB_DIR")" "$output"; then
            cargo clean -q --manifest-path "$root/Cargo.toml" -p shaderc-sys
            cargo clean -q --manifest-path "$root/Cargo.toml" -p shaderc-sys --release
        fi
    done
}

has_shaderc() { [[ ${SHADERC_LIB_DIR:-}${VULKAN_SDK:-} ]] || links_shaderc -lshaderc || use_static_shaderc; }

need_shaderc() {
    has_shaderc && return
    if has apt-get && can_be_root; then
        refresh_package_lists
    fi
    # Any package that every release has tells a release without shaderc from lists never fetched.
    if has apt-get && apt_offers vulkan-tools && ! apt_offers libshaderc-dev; then
        say "this system has no shaderc package: cargo will build it from source, once"
        need_command cmake cmake make
        need_command git git
        need_command python3 python3
    else
        install_packages shaderc libshaderc-dev glslang-dev spirv-tools
        has_shaderc || fail "shaderc does not link. Set SHADERC_LIB_DIR to a folder that holds a library that does"
    fi
}

need_build_tools() {
    need_command c++ g++
    need_rust
    need_shaderc
}

# vulkan_manifest PATTERN: the first such file in the folders that the Vulkan loader reads.
vulkan_manifest() {
    # shellcheck disable=SC2086 # The pattern is meant to expand.
    first_file {/usr/share,/usr/local/share,/etc}/vulkan/$1
}

lavapipe_manifest() { vulkan_manifest "icd.d/lvp_icd.$(uname -m).json" || vulkan_manifest icd.d/lvp_icd.json; }

# lavapipe runs on the CPU, so there is a device whether or not there is a GPU.
need_vulkan() {
    [[ $(uname -s) == Linux ]] || return 0
    [[ $(PATH=$PATH:/sbin ldconfig -p) == *libvulkan.so.1* ]] || install_packages "The Vulkan loader" libvulkan1
    if has apt-get; then
        lavapipe_manifest >/dev/null || install_packages lavapipe mesa-vulkan-drivers
    else
        [[ ${VK_DRIVER_FILES:-} ]] || vulkan_manifest 'icd.d/*.json' >/dev/null ||
            install_packages "A Vulkan driver" mesa-vulkan-drivers
    fi
    # Mesa prints an error on a machine with no desktop session unless this is set.
    export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$tools}
}

need_validation_layer() {
    [[ $(uname -s) != Linux || ${FANOUT_TEST_VALIDATION:-} == 0 || ${VK_LAYER_PATH:-}${VK_ADD_LAYER_PATH:-} ]] ||
        vulkan_manifest explicit_layer.d/VkLayer_khronos_validation.json >/dev/null ||
        install_packages "The Vulkan validation layer" vulkan-validationlayers
    # Layers for Vulkan 1.3 look for hazards between submissions only when told to, and only this way.
    local manifest
    if manifest=$(vulkan_manifest explicit_layer.d/VkLayer_khronos_validation.json) &&
        [[ -z ${VK_LAYER_PATH:-}${VK_ADD_LAYER_PATH:-} ]] && grep -q '"api_version": "1\.3\.' "$manifest"; then
        export VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
        VK_LAYER_ENABLES+=:VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT
    fi
}

# Sets SWIFTSHADER_MANIFEST, unless the user has. Debian ships the driver inside Chromium.
need_swiftshader() {
    local folder=$tools/swiftshader manifest=usr/lib/chromium/vk_swiftshader_icd.json
    SWIFTSHADER_MANIFEST=$(first_file "${SWIFTSHADER_MANIFEST:-}" "/$manifest" "$folder/$manifest" \
        /opt/google/chrome/vk_swiftshader_icd.json) && return
    local by_hand="Set SWIFTSHADER_MANIFEST to a vk_swiftshader_icd.json; Chrome and Chromium come with one"
    has apt-get || fail "SwiftShader is missing. $by_hand"
    apt_offers chromium-common || refresh_package_lists
    apt_offers chromium-common || fail "SwiftShader is missing. $by_hand"
    say "SwiftShader is missing: unpacking it from chromium-common into $folder"
    rm -rf "$folder" && mkdir -p "$folder"
    (cd "$folder" && { apt-get download -qq chromium-common || { refresh_package_lists && apt-get download -qq chromium-common; }; }) ||
        fail "could not download chromium-common. $by_hand"
    dpkg-deb --fsys-tarfile "$folder"/*.deb | tar -x -C "$folder" --wildcards '*vk_swiftshader*'
    rm "$folder"/*.deb
    SWIFTSHADER_MANIFEST=$folder/$manifest
}

# with_driver MANIFEST COMMAND...: runs the command where that driver is the only one.
with_driver() { VK_DRIVER_FILES=$1 VK_ICD_FILENAMES=$1 env -u FANOUT_DEVICE "${@:2}"; }
