# What every shell test on the host can use. tests/run reads this file, then the test's
# own, and calls one test_* function in an empty folder, $SCRATCH. Any command that
# fails ends the test, and whatever the test started is killed afterwards.

set -eEuo pipefail
shopt -s inherit_errexit

export AUXTOP=$BUILD/auxtop PROGRAMS=$BUILD/tests/programs
export LC_ALL=C.UTF-8
unset TMUX NO_COLOR LINES COLUMNS DEBUGINFOD_URLS

# Seconds for each test: enough for a slow host, since it only ends a hang. A file may set its own.
TIME_LIMIT=300

# shellcheck source=tests/assert.sh
. "$ROOT/tests/assert.sh"
# shellcheck source=tests/tmux.sh
. "$ROOT/tests/tmux.sh"
# shellcheck source=tests/guest/host/cases.sh
. "$ROOT/tests/guest/host/cases.sh"

# ---- Skipping ----

# skip REASON
skip() {
	echo "$*"
	exit 77
}

# need PROGRAM...
need() {
	local program
	for program in "$@"; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

# Ubuntu has a perf wrapper even where it has no perf.
need_perf() {
	perf version &>/dev/null || skip "perf is not installed for this kernel"
}

need_root() {
	((EUID == 0)) || skip "needs root"
}

# need_perf_events [LEVEL]: root, or perf_event_paranoid at most LEVEL.
# 2, the default, allows one's own tasks; 1 adds the kernel; 0 the whole machine.
need_perf_events() {
	local setting=/proc/sys/kernel/perf_event_paranoid level=${1:-2}
	[[ -r $setting ]] || skip "this kernel has no perf events"
	((EUID == 0 || $(<"$setting") <= level)) ||
		skip "needs root or kernel.perf_event_paranoid <= $level"
	if perf version &>/dev/null && ! perf stat -e cpu-clock:u true &>/dev/null; then
		skip "perf events are refused here, perhaps by a container"
	fi
}

# need_decoder LIBRARY: libipt, libopencsd or libcapstone.
need_decoder() {
	[[ $(ldd "$AUXTOP") == *"$1"* ]] || skip "auxtop was built without $1"
}

need_uprobes() {
	need_root
	need_perf_events 2
	[[ -d /sys/bus/event_source/devices/uprobe ]] || skip 'this kernel has no uprobes'
}

need_captures() {
	[[ -d ${AUXTOP_CAPTURES:-} ]] || skip "AUXTOP_CAPTURES does not name the public captures"
}

# make_cpu_cgroup: sets $folder to a new cgroup that can have a CPU quota, until the test ends.
make_cpu_cgroup() {
	local mount
	mount=$(awk '$3 == "cgroup" && $4 ~ /(^|,)cpu(,|$)/ { v1 = $2 } $3 == "cgroup2" { v2 = $2 }
		END { print v1 ? v1 : v2 }' /proc/self/mounts)
	folder=$mount/auxtop-test-$$
	mkdir "$folder" || skip 'cgroups cannot be created here'
	trap 'xargs -r kill -KILL <"$folder/cgroup.procs"; wait_until rmdir "$folder" 2>/dev/null' EXIT
	[[ -e $folder/cpu.max || -e $folder/cpu.cfs_quota_us ]] || skip 'cgroups have no CPU quota here'
}

# limit_cpu_cgroup: gives that cgroup a twentieth of a CPU.
limit_cpu_cgroup() {
	local file
	for file in "$folder"/cpu.{max,cfs_quota_us}; do
		[[ ! -e $file ]] || echo 5000 >"$file"
	done
}

# ---- Workloads ----

# wait_for_work TID: until that thread has had 50 ms more of CPU time, and so has left samples.
wait_for_work() {
	local goal=$(($(user_ticks "$1") + 5))
	wait_until has_user_ticks "$1" "$goal"
}

user_ticks() {
	sed 's/.*) //' "/proc/$1/task/$1/stat" | cut -d' ' -f12
}

has_user_ticks() {
	(($(user_ticks "$1") >= $2))
}

# ---- For tests/run ----

# list_tests FILE: prints "FUNCTION SECONDS" for each test.
list_tests() {
	local function
	for function in $(compgen -A function test_); do
		if [[ $1 != */guest/cases/* ]]; then
			echo "$function $TIME_LIMIT"
		elif [[ $NAMED_TESTS ]] || runs_on_this_guest "$function"; then
			echo "$function $GUEST_TIME_LIMIT"
		fi
	done
}

run_test() {
	# perf and auxtop keep caches in the home folder.
	export HOME=${SCRATCH%/*}
	trap 'echo "${BASH_SOURCE[0]#"$ROOT/"}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR
	trap 'show_screen_on_failure $?' EXIT
	"$1"
}
