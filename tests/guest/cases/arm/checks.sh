# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The checks of test_arm_drivers, which run in the guest.

# The config and the period of the last event that the driver accepted.
last_event() {
	tail -n 1 /proc/fakeaux-events | tr ' ' '\n' | grep -E '^(config|period)=' | xargs
}

assert_trace_is_in_order() {
	auxtop export "$1" --format raw -o - | cellcheck -s -
}

check_a_shared_sink_keeps_the_order_of_its_trace() {
	fakeaux mode=etr shared=1 rate=65536
	# shellcheck disable=SC2016 # the inner shell expands these
	auxtop record -q -e cs_etm//u -o order -- sh -c \
		'for mask in 2 1 2 1; do taskset -p $mask $$; done >/dev/null'
	assert_trace_is_in_order order
}

check_threads_do_not_share_a_sink() {
	local target
	fakeaux mode=etr shared=1 rate=65536
	threads 2 &
	target=$!
	wait_until has_thread $target worker-1
	assert_refused 1 'ETR or ETF .* threads' 'one thread with -t' \
		auxtop record -e cs_etm//u --per-thread -p $target --duration 1ms
	kill $target
	wait $target || true

	# Threads that start later are not taken on when the events are opened again.
	start_recording -e cs_etm//u --per-thread -o thread -- threads 2
	wait_until has_thread "$(xargs <"/proc/$recorder/task/$recorder/children")" worker-1
	auxtop set thread buffer=2M
	assert_json "$(auxtop status --json thread)" '.buffers | length == 1'
	stop_recording
}

# pretend_midr VALUE: gives CPU 1 this MIDR, until its folder is unmounted.
pretend_midr() {
	mkdir -p cpu1 made/regs/identification
	mount --bind /sys/devices/system/cpu/cpu1 cpu1
	for each in "$PWD"/cpu1/*; do
		[ -e "made/${each##*/}" ] || ln -s "$each" made/
	done
	echo "$1" >made/regs/identification/midr_el1
	mount --bind made /sys/devices/system/cpu/cpu1
}

check_trbe_with_errata_goes_on_tracing() {
	fakeaux mode=trbe errata=1 rate=524288
	pretend_midr 0x00000000410fd490
	on_cpu 1 start_recording -e cs_etm//u -C 1 --buffer 512K -o errata
	for _ in 1 2; do
		auxtop snap errata
		WAIT_LIMIT=20 wait_until has_written $(($(written 1) + 600000))
	done
	assert_bytes_add_up errata exact
	assert_json "$(auxtop ls --json errata)" 'all(.[].buffers[].flags.truncated; . == 0)'
	stop_recording
	auxtop record -e cs_etm//u -C 1 --buffer 8K --duration 1ms -o small 2>log
	assert_contains "$(cat log)" 'rounded up to 64K'
	# The model's cells are not a real trace, so the self-test cannot decode them.
	assert_json "$(auxtop doctor --selftest --json || true)" '
		[.sources[] | select(.name == "cs_etm").selftest[] | select(.result != "ok").check] == ["decode"]'
	umount /sys/devices/system/cpu/cpu1
}

has_written() {
	[ "$(written 1)" -ge "$1" ]
}

check_trace_units_are_read_once_and_online() {
	fakeaux mode=trbe rate=65536
	online 0
	start_recording -e cs_etm//u -a -o /out/offline
	assert_matches "$(last_event)" '^config=0x10004000 '
	set_parameter register_reads 0
	auxtop snap /out/offline
	assert_equal "$(cat /sys/module/fakeaux/parameters/register_reads)" 0 'reads of registers'
	stop_recording
	online 1
}

check_snapshots_say_which_sink_has_a_trace_id() {
	fakeaux mode=etr ids_by_sink=1 rate=65536
	auxtop record -q -e cs_etm//u -a --duration 20ms -o /out/sinks
}

spe_event() {
	auxtop record -q "$@" -o spe -- true
	last_event
}

check_spe_defaults() {
	fakeaux mode=spe rate=65536
	assert_equal "$(spe_event -e arm_spe//u -c 1 --per-thread)" 'config=0x1 period=1024'
	assert_equal "$(spe_event -e arm_spe//u)" 'config=0x10001 period=65536'
	assert_equal "$(spe_event -e arm_spe/min_latency=50,jitter=0/u)" 'config=0x1 period=1024'
}

# The model's context packets hold no thread ID of the container, as the hardware's do not.
check_spe_in_a_container_goes_by_the_records() {
	fakeaux mode=spe rate=65536
	unshare -pf --mount-proc auxtop record -q -e arm_spe//u --per-thread -o contained -- busy 0.05
	assert_json "$(auxtop report contained --json)" '[.threads[].name] == ["busy"]'
}

check_arm64_stacks_have_the_caller_of_a_leaf() {
	[ "$(uname -m)" = aarch64 ] || return 0
	auxtop record -q -g -e cpu-clock:u -F 500 -o leaves -- shares 10
	assert_contains "$(auxtop export leaves --format folded -o -)" 'main;outer;seventy '
}

check_arm64_functions_of_newer_architectures_are_timed() {
	[ "$(uname -m)" = aarch64 ] || return 0
	for kind in uprobe breakpoint; do
		auxtop record -q -e cpu-clock:u --probe $kind --trigger slow:5ms:with_atomics -o $kind -- armv83
		assert_json "$(auxtop ls --json $kind)" 'any(.trigger == "slow")'
	done
	assert_refused 1 'retaa or retab' return-probes \
		auxtop record -e cpu-clock:u --probe uprobe --trigger slow:5ms:with_signed_return -- armv83
}
