#!/usr/bin/env bash
# Makes a folder that runs from anywhere, on a server where no package can be installed. That server needs
# only the NVIDIA driver, and a glibc as new as this machine's.
# It has code for every GPU, unless CUDAARCHS lists fewer, such as 90-real.
# --with-nvrtc adds the toolkit's run-time compiler, for a server that has no toolkit.
# Usage: deploy/bundle.sh [--with-tests] [--with-nvrtc] [FOLDER]    (dist/gpusimd)
set -euo pipefail

options=(-DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS:-}")
components=(programs)
packages=(build bundle)
with_nvrtc=false
while [[ ${1:-} == --* ]]; do
    case $1 in
    --with-tests)
        options+=(-DGPUSIM_TESTS=ON)
        components+=(tests)
        packages+=(test)
        ;;
    --with-nvrtc) with_nvrtc=true ;;
    *)
        echo "$0: there is no option $1" >&2
        exit 2
        ;;
    esac
    shift
done
source_tree=$(realpath "$(dirname "$0")/..")
bundle=$(realpath --canonicalize-missing "${1:-$source_tree/dist/gpusimd}")
cd "$source_tree"

deploy/packages.sh "${packages[@]}"
cmake -S . -B build-package --log-level=NOTICE "${options[@]}"
cmake --build build-package --parallel "$(nproc)"
for component in "${components[@]}"; do
    cmake --install build-package --prefix "$bundle" --component "$component" >/dev/null
done

# Every library that a program loads, but those of glibc, which must match the server's loader.
libraries_of() {
    ldd "$1" | awk '$2 == "=>" { print $3 }' | grep -Ev '/(ld-linux|lib(c|m|dl|pthread|resolv|rt)\.so)'
}

mkdir -p "$bundle/lib"
for program in "$bundle"/bin/gpusim*; do
    libraries_of "build-package/bin/${program##*/}" | xargs cp --dereference --target-directory "$bundle/lib"
    patchelf --set-rpath "\$ORIGIN/../lib" "$program"
done
for library in "$bundle"/lib/*.so*; do
    [[ $library == */libnvrtc* ]] || patchelf --set-rpath "\$ORIGIN" "$library"
done
if $with_nvrtc; then
    nvrtc=$(sed -n 's/^CUDA_nvrtc_LIBRARY:FILEPATH=//p' build-package/CMakeCache.txt)
    for library in "${nvrtc:?no CUDA Toolkit was found}" "${nvrtc%/*}/libnvrtc-builtins.so"; do
        cp --dereference "$library" "$bundle/lib/$(patchelf --print-soname "$library")"
    done
else
    echo "Unless the server has the CUDA Toolkit, add --with-nvrtc: some jobs are much slower without NVRTC."
fi
echo "Copy $bundle ($(du -sh "$bundle" | cut -f1)) to the server, and run bin/gpusimd in it."
