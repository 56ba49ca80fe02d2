# Sourced by the scripts beside it: goes to the repository's root, and installs pinned tools there on demand.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
TOOLS=${CI_TOOLS:-$PWD/target/tools}
# Where ci/test leaves the source of every kernel, for ci/architectures.
HARVEST=$PWD/target/harvest

# wheels NAME==VERSION...: prints a folder in which exactly these Python packages are installed.
wheels() {
    local folder="$TOOLS/${*//==/-}"
    folder=${folder// /+}
    mkdir -p "$TOOLS"
    (
        # Two steps may ask at once.
        flock 9 || exit
        [ ! -d "$folder" ] || exit 0
        rm -rf "$folder.part"
        PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check \
            --target "$folder.part" "$@" >&2 && mv "$folder.part" "$folder"
    ) 9>"$folder.lock" || return
    echo "$folder"
}

# The headers that the bindings come from.
headers() {
    local folder
    folder=$(wheels nvidia-cuda-runtime==13.5.76 nvidia-cuda-nvrtc==13.5.79) || return
    echo "$folder/nvidia/cu13/include"
}

# The last CUDA 12: its headers declare the symbols that CUDA 13's hide.
cuda_12() {
    wheels nvidia-cuda-runtime-cu12==12.9.79 nvidia-cuda-nvrtc-cu12==12.9.86
}

# The first CUDA 13, whose NVRTC cannot find its builtins without the loader's help.
cuda_13() {
    wheels nvidia-cuda-runtime==13.0.96 nvidia-cuda-nvrtc==13.0.88
}

# Has build.rs compile the ABI probe and the C programs.
use_headers() {
    CUDA_INCLUDE_DIR=$(headers)
    export CUDA_INCLUDE_DIR
}

# The release whose programs must keep working.
RELEASE=f525319f114f654f493926c72b9dfff99f49d5e1

# unpack_release FOLDER. A shallow clone lacks the commit, and fetches it. Without it nothing can be checked, so that fails.
unpack_release() {
    git cat-file -e "$RELEASE^{commit}" 2>/dev/null || git fetch --quiet origin "$RELEASE" ||
        { echo "The release $RELEASE is neither in this repository nor at its origin: clone with history." >&2; exit 1; }
    mkdir -p "$1"
    git archive "$RELEASE" | tar -x -C "$1"
}
