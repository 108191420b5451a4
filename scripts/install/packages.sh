# shellcheck shell=bash
# The package managers, for the installers in this folder to source.

tools=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)/.tools

fail() {
	echo "$0: $*" >&2
	exit 1
}

# holds FOLDER TEXT reports whether FOLDER was sealed with TEXT, at this path:
# installed programs have their own location written into them.
holds() { [[ -f $1/.sealed && $(<"$1/.sealed") == "$1 $2" ]]; }

# seal FOLDER TEXT marks an installation as complete.
seal() { echo "$1 $2" >"$1/.sealed"; }

# from_apt PACKAGE... installs those of the system's packages that are missing.
from_apt() {
	command -v dpkg-query >/dev/null || fail "this is not Debian or Ubuntu; install the equivalents of $*"
	local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
	for package in "$@"; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	((${#missing[@]} > 0)) || return 0
	((EUID == 0)) || as_root=(sudo "${as_root[@]}")
	"${as_root[@]}" apt-get update -qq >&2
	"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# from_conda NAME [--no-deps] PACKAGE=VERSION... makes .tools/NAME hold these packages of conda-forge.
from_conda() {
	local folder=$tools/${1:?}
	shift
	holds "$folder" "$*" && return 0
	command -v micromamba >/dev/null || fail "micromamba is needed to install $*; put it on PATH and run this again"
	echo "installing $* into $folder" >&2
	rm -rf "$folder"
	micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$folder" "$@" >&2
	seal "$folder" "$*"
}
