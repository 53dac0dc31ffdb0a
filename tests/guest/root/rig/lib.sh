# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What a case's script finds in the guest. It starts in $SCRATCH, and any command that
# fails ends it.

# shellcheck disable=SC3040 # busybox has pipefail
set -eu -o pipefail
export AUXTOP=/usr/local/bin/auxtop SCRATCH=/tmp/scratch LC_ALL=C.UTF-8 WAIT_LIMIT=60
mkdir -m 777 $SCRATCH
cd $SCRATCH

# shellcheck source=tests/assert.sh
. /rig/assert.sh
# shellcheck source=tests/tmux.sh
. /rig/tmux.sh
trap 'show_screen_on_failure $?' EXIT

# as_user COMMAND...: runs it as uid 1000.
as_user() {
	# shellcheck disable=SC2016 # the inner shell expands these
	su user -c 'PATH=$0 exec "$@"' -- "$PATH" "$@"
}

# on_cpu CPU COMMAND...: also for functions. A virtual CPU that the host does not run writes no trace
# meanwhile, so what runs on the traced CPU cannot be left behind by it.
on_cpu() {
	taskset -p $((1 << $1)) $$ >/dev/null
	shift
	"$@"
	taskset -p ffffffff $$ >/dev/null
}

# run_checks FILE: sources it, and runs each of its functions whose name starts with check_.
run_checks() {
	local check
	# shellcheck source=/dev/null
	. "$1"
	# shellcheck disable=SC2013 # names have no spaces, and the checks keep their stdin
	for check in $(sed -n 's/^\(check_.*\)() {$/\1/p' "$1"); do
		echo "== $check"
		$check
	done
}

# nap SECONDS: sleeps without a fork, which under emulation takes longer than a short sleep.
mkfifo /rig/idle
nap() {
	# shellcheck disable=SC3045 # busybox has -t
	read -rt "$1" _ <>/rig/idle || true
}

# set_parameter NAME VALUE: changes the running module, as in "set_parameter rate 0,4096".
set_parameter() {
	echo "$2" >"/sys/module/fakeaux/parameters/$1"
}

# online 0|1: takes CPU 1 away, or brings it back.
online() {
	echo "$1" >/sys/devices/system/cpu/cpu1/online
}

# event_for MODE: what -e takes for that mode of fakeaux.
event_for() {
	case $1 in
	pt) echo intel_pt//u ;;
	bts) echo intel_bts//u ;;
	spe) echo arm_spe//u ;;
	*) echo cs_etm//u ;;
	esac
}

# written [CPU]: the bytes that the model has put into the mapped buffers.
written() {
	awk -v cpu="${1:-}" 'cpu == "" || $4 == cpu { sum += $10 } END { printf "%.0f\n", sum }' \
		/proc/fakeaux-now
}

# progress CPU: "[NS,BYTES]", the time of that CPU's last burst and all that it has written.
progress() {
	awk -v cpu="$1" '$4 == cpu { ns = $1; bytes = $10 } END { printf "[%.0f,%.0f]", ns, bytes }' \
		/proc/fakeaux-now
}

# wait_for_more BYTES CPU
wait_for_more() {
	wait-written $(($(written "$2") + $1)) "$2"
}

# assert_bytes_add_up RING CERTAINTY: pauses the recording, takes a last snapshot, and compares what
# the ring saved and lost with what the model wrote. CERTAINTY is the worst that the ring may show.
assert_bytes_add_up() {
	auxtop pause "$1"
	auxtop snap "$1" >/dev/null
	# shellcheck disable=SC2016 # jq's variables
	assert_json "$(auxtop ls --json "$1")" --argjson truth "$(written)" --arg worst "$2" '
		[.[].buffers[]] | (map(.bytes - .repeated_bytes + (.lost_bytes // 0)) | add) as $sum |
		if $worst == "exact" then all(.certainty == "exact") and $sum == $truth
		else any(.certainty == $worst) and $sum <= $truth end'
}

# executed: with "fakeaux executed=1", how many instructions have been traced, on all CPUs.
executed() {
	awk '{ sum += $4 } END { printf "%.0f\n", sum }' /proc/fakeaux-executed
}

# count_executed NAME COMMAND...: runs it, and writes how many were traced meanwhile to /out/NAME.truth.
count_executed() {
	local name="$1" before
	shift
	before=$(executed)
	"$@"
	echo $(($(executed) - before)) >"/out/$name.truth"
}
