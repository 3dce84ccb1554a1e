#!/usr/bin/env bash
# Installs those Debian or Ubuntu packages of the named groups that are missing.
# Usage: deploy/packages.sh [build] [package] [bundle] [test] [system-test] [slurm] [bench] [fuzz] [lint]
set -euo pipefail

declare -A groups=(
    [build]="build-essential cmake fonts-dejavu-core pkg-config libcsv-dev libcurl4-gnutls-dev libgif-dev
        libgnutls28-dev libjansson-dev libjemalloc-dev libjs-chart.js libmicrohttpd-dev libpng-dev libsleef-dev
        libsqlite3-dev libstb-dev libsystemd-dev libunistring-dev libtiff-dev libuv1-dev libyaml-dev zlib1g-dev"
    [test]="curl golly libcriterion-dev ninja-build openssl"
    [system-test]="chromium chromium-driver fonts-dejavu-core git lintian man-db prometheus python3-build python3-httpx
        python3-ipykernel python3-jsonschema python3-nbclient python3-numpy python3-pandas python3-pip python3-pytest
        python3-selenium python3-setuptools python3-venv python3-wheel systemd"
    [slurm]="munge slurm-client slurmctld slurmd"
    [package]="dpkg-dev file"
    [bench]="golly nginx-light wrk"
    [fuzz]="clang libclang-rt-dev libomp-dev llvm"
    [lint]="clang-format clang-tidy flake8 git libomp-dev mypy python3-httpx python3-numpy shellcheck"
    [bundle]="patchelf"
)

servers=(munge nginx-light prometheus slurmctld slurmd)

is_installed() {
    # Either of libcurl's flavours will do, and they conflict.
    if [[ $1 == libcurl4-* ]] && pkg-config --exists libcurl 2>/dev/null; then
        return 0
    fi
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu; see $0 for the libraries to install." >&2
    exit 0
fi

# Ubuntu has Chromium only as a snap; the dashboard's tests use it if it is there.
if grep -qx ID=ubuntu /etc/os-release; then
    groups[system-test]=${groups[system-test]#chromium chromium-driver }
fi

missing=()
for group in "$@"; do
    for package in ${groups[$group]:?is not a group of packages}; do
        is_installed "$package" || missing+=("$package")
    done
done
if ((${#missing[@]} == 0)); then
    exit 0
fi

echo "Installing ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
    as_root=(sudo "${as_root[@]}")
fi
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null

# The tests start their own servers on loopback, so those that have just been installed are not left running.
for package in "${missing[@]}"; do
    if [[ -d /run/systemd/system && " ${servers[*]} " == *" $package "* ]]; then
        "${as_root[@]}" systemctl disable --now "${package%-light}"
    fi
done
