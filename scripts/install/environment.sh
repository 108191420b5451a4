# shellcheck shell=bash
# Runs the installers in this folder and remembers what they export. Source it
# from the root of the checkout.
#
# An installer is a script whose name has no extension. It does nothing when its
# tools are there already, puts them under .tools where it can, reports progress
# on stderr, and prints only `export NAME=value` lines for the tests to read.

command -v go >/dev/null || {
	echo "$0: Go is not on PATH; get it from https://go.dev/dl" >&2
	exit 1
}

# install_tools NAME runs one installer.
install_tools() {
	local exports
	rm -f ".tools/exports/$1"
	exports=$("scripts/install/$1") || {
		echo "$0: scripts/install/$1 failed; the reason is above" >&2
		exit 1
	}
	mkdir -p .tools/exports
	printf '# %s\n%s\n' "$PWD" "$exports" >".tools/exports/$1"
}

# use_tools NAME applies what that installer last exported, if it has run and
# the checkout has not moved since.
use_tools() {
	if grep -qsxF "# $PWD" ".tools/exports/$1"; then
		# shellcheck source=/dev/null
		source ".tools/exports/$1"
	fi
}
