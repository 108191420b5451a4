#!/usr/bin/env bash
# Two machines with one link between them, each a namespace that is named by its address.
#
#   machines start COMMAND...   in fresh namespaces, which become the first: makes the second, and runs the command
#   machines HOST WORDS...      does what rsh would, for the second
set -euo pipefail

if [[ $1 != start ]]; then
	shift
	exec nsenter --target "$SECOND_MACHINE" --net --uts --mount --wd="$PWD" sh -c "$*"
fi
shift

# /sys lists the devices of the namespace that mounted it, and transports read it.
exec 3< <(exec unshare --net --uts --mount sh -c 'mount -t sysfs sysfs /sys && echo $$ && exec sleep infinity')
read -r SECOND_MACHINE <&3
export SECOND_MACHINE
mount -t sysfs sysfs /sys

ip link add wire type veth peer name wire netns "$SECOND_MACHINE"
configure() { echo "hostname $1 && ip address add $1/24 dev wire && ip link set dev wire up && ip link set dev lo up"; }
sh -c "$(configure 192.0.2.1)"
"$0" 192.0.2.2 "$(configure 192.0.2.2)"
# The kernel notes a carrier up to a second late, and UCX passes over a device without one.
await='until grep -qx up /sys/class/net/wire/operstate; do sleep 0.05; done'
sh -c "$await"
"$0" 192.0.2.2 "$await"

"$@"
echo "link: $(($(</sys/class/net/wire/statistics/tx_bytes) + $(</sys/class/net/wire/statistics/rx_bytes))) bytes"
