#!/usr/bin/env bash
# Makes a folder that runs from anywhere, on a server where no package can be installed. That server needs
# only the NVIDIA driver, and a glibc as new as this machine's.
# It has code for every GPU, unless CUDAARCHS lists fewer, such as 90-real.
# Usage: deploy/bundle.sh [--with-tests] [FOLDER]    (dist/gpusimd)
set -euo pipefail

options=(-DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS:-}")
components=(programs)
packages=(build bundle)
if [[ ${1:-} == --with-tests ]]; then
    options+=(-DGPUSIM_TESTS=ON)
    components+=(tests)
    packages+=(test)
    shift
fi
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
    patchelf --set-rpath "\$ORIGIN" "$library"
done
echo "Copy $bundle ($(du -sh "$bundle" | cut -f1)) to the server, and run bin/gpusimd in it."
