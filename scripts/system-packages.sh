#!/bin/sh
# On Debian or Ubuntu, installs whichever system packages are missing. Elsewhere it does nothing.
# Usage: system-packages.sh venv|drawing|window
set -eu
command -v dpkg-query >/dev/null && command -v apt-get >/dev/null || exit 0

from_preflight() {
    .venv/bin/python -c "from bnstudio.gui import preflight; print(preflight.$1)"
}

case $1 in
    venv) wanted=python3-venv ;;
    drawing) wanted=$(from_preflight DRAWING_PACKAGES) ;;
    window) wanted="$(from_preflight DRAWING_PACKAGES) $(from_preflight WINDOW_PACKAGES)" ;;
esac

missing=
for package in $wanted; do
    # Newer releases add "t64" to some names.
    dpkg-query -W -f '${Status}\n' "$package" "${package}t64" 2>/dev/null \
        | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing system packages that bnstudio needs:$missing"
as_root=
[ "$(id -u)" -eq 0 ] || as_root=sudo
$as_root apt-get update -qq || true  # One unreachable source need not stop the rest.
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >/dev/null || {
    echo "That failed. Ask an administrator to run: apt-get install$missing" >&2
    exit 1
}
