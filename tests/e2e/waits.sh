# What a recording keeps of waits, judged by stock perf in the output of "export --waits". perf
# can unwind only if the recording has data mappings, as it has with --call-graph dwarf.

STORM=$PROGRAMS/switch_storm

need_waits() {
	need_root
	need_perf
	[[ -r /sys/kernel/tracing/events/sched/sched_waking/id ]] || skip 'needs tracefs'
}

# list_waits RING: writes the file "samples", with each sample and its stack on one line.
list_waits() {
	"$AUXTOP" export --waits -o waits.data "$1" 2>/dev/null
	{
		perf script -i waits.data --no-inline -F tid,time,event,ip,sym |
			awk '/^\t/ { printf " %s", $2; next } NF { printf "\n%s %s %s", $1, $2, $3 }
				END { print "" }' | grep -v ' sched:sched_switch:'
		perf script -i waits.data -G -F sw:tid -F trace:tid,time,event,trace | grep ' sched:' || true
	} 2>/dev/null >samples
}

# lock_waits: prints the milliseconds of each wait of the main thread that "holder" ended.
lock_waits() {
	sort -s -k2,2n samples | awk -v main="$1" '
		$0 ~ "prev_pid=" main " " { left = $2 + 0 }
		/prev_comm=holder/ { holder = $1 }
		$0 ~ "sched_waking: .* pid=" main " " && $1 == holder && left && $2 - left > 0.02 {
			printf "%.0f\n", ($2 - left) * 1000
		}'
}

main_thread() {
	awk '/ wait_for_lock main / { print $1; exit }' samples
}

# is_blocked PID NAME
is_blocked() {
	[[ $(<"/proc/$1/comm") == "$2" && $(cut -d' ' -f3 "/proc/$1/stat") == S ]]
}

# snap_has PATTERN: takes a snapshot, and searches the samples of all snapshots.
snap_has() {
	"$AUXTOP" snap ring >/dev/null
	list_waits ring
	grep -qE "$1" samples
}

test_a_wait_has_its_stacks_and_its_waker() {
	need_waits
	"$AUXTOP" record -e cpu-clock --call-graph dwarf -o ring -- "$STORM" 0 0 2
	list_waits ring
	assert_equal "$(grep -cE 'context-switches: .*futex.* wait_for_lock main ' samples)" 2
	assert_equal "$(grep -cE 'context-switches: .*nanosleep.* sleep_with_lock hold_lock ' samples)" 2
	assert_equal "$(lock_waits "$(main_thread)" | wc -l)" 2
	# The stack of a wake-up in an interrupt names the timer.
	assert_matches "$(<samples)" 'sched_waking: [^:]*hrtimer'

	# perf sees none of this unless it is asked for, and neither does a profile.
	zstd -qd ring/00000001.data.zst -o plain.data
	"$AUXTOP" export -o exported.data ring
	for file in plain.data exported.data; do
		assert_equal "$(perf evlist -i $file | xargs)" 'cpu-clock dummy:u'
	done
	"$AUXTOP" import -o imported waits.data
	assert_equal "$("$AUXTOP" ls --json imported | jq '.[0].event')" '"cpu-clock"'
	assert_equal "$("$AUXTOP" dump imported | grep -c SAMPLE)" "$("$AUXTOP" dump ring | grep -c SAMPLE)"
	cp samples before
	list_waits imported
	diff <(grep sched_switch before) <(grep sched_switch samples)
}

test_a_long_wait_survives_a_storm_of_switches() {
	need_waits
	"$AUXTOP" record --buffer 256K --call-graph dwarf -o ring -- "$STORM" 2 0 3
	list_waits ring
	# On a loaded machine, the kernel may drop some records while auxtop has no CPU.
	assert_between "$(grep -c ' wait_for_lock main ' samples)" 2 3 'stacks of the waiter'
	assert_between "$(grep -c ' sleep_with_lock hold_lock ' samples)" 2 3 'stacks of the holder'
	assert_between "$(lock_waits "$(main_thread)" | wc -l)" 2 3 'wake-ups by the holder'
	# By then the stacks at switches are off, so the reason is text from /proc.
	assert_contains "$(<samples)" blocked-threads
	assert_between "$(grep -ac '^do_futex$' waits.data)" 1 100 'kernel stacks as text'
	assert_between "$(stat -c %s waits.data)" 100000 20000000 'bytes'
}

test_a_thread_that_blocked_before_the_recording_has_a_stack() {
	need_waits
	sleep 100 &
	target=$!
	wait_until is_blocked $target sleep
	for option in -p -t '--per-thread -p'; do
		rm -rf ring
		# shellcheck disable=SC2086
		start_recording $option $target -o ring
		wait_until snap_has "^$target .* blocked-threads: .*nanosleep.* __libc_start_"
		assert_json "$("$AUXTOP" status --json ring)" '.waits == "full"'
		stop_recording
	done

	# It is found again after the events have been reopened.
	rm -rf ring
	start_recording -p $target --call-graph dwarf --buffer 256K -o ring
	"$AUXTOP" set ring buffer=512K
	"$AUXTOP" snap ring
	rm ring/*.zst
	wait_until snap_has "^$target .* blocked-threads: "
	stop_recording
}

test_a_waker_in_an_untraced_process_is_named() {
	local waker
	need_waits
	mkfifo pipe
	exec 3<>pipe
	cp "$(command -v bash)" outsider
	head -c1 <&3 >/dev/null &
	target=$!
	wait_until is_blocked $target head
	start_recording -p $target -o ring
	./outsider -c 'sleep 0.1; echo >&3; exec -a outsider ./outsider -c "read -r <&4"' 4< <(sleep 100) &
	waker=$!
	wait "$recorder"
	list_waits ring
	assert_matches "$(<samples)" "^ *$waker +[0-9.]+: sched:sched_waking: comm=head pid=$target "
	assert_matches "$(perf script -i waits.data --show-task-events)" "COMM: outsider:$waker/$waker"
}

# The program starts first, because perf cannot unwind a process that it has also seen before exec.
test_whole_cpus_record_the_waits_of_every_process() {
	need_waits
	"$STORM" 0 0 1000 &
	wait_until grep -qx switch_storm /proc/$!/comm
	for option in -a "-C $(</sys/devices/system/cpu/online)"; do
		rm -rf ring
		# shellcheck disable=SC2086
		start_recording -e cpu-clock $option --call-graph dwarf -F 99 -o ring
		wait_until snap_has ' wait_for_lock main '
		stop_recording
	done
}

# has_note KIND: takes a snapshot, and searches all snapshots for such a note about $target.
has_note() {
	"$AUXTOP" snap ring >/dev/null
	"$AUXTOP" export --waits -o waits.data ring 2>/dev/null
	KIND=$1 TID=$target perl -0777 -ne 'my $header = pack("LSS", 6, 0, 64);
		my ($kind, $ids) = (pack("Q", $ENV{KIND}), pack("L", $ENV{TID}) x 2);
		exit !/\Q$header\E.{8}\Q$kind\E.{8}\Q$ids\E/s' waits.data
}

was_throttled() {
	(($(awk '$1 == "nr_throttled" { print $2 }' "$folder/cpu.stat") >= $1))
}

start_busy_in_cgroup() {
	# shellcheck disable=SC2016
	sh -c 'echo $$ >"$0/cgroup.procs"; exec "$1" 300' "$folder" "$PROGRAMS/busy" &
	target=$!
	wait_until grep -qx busy /proc/$target/comm
}

test_throttling_by_a_cgroup_is_noted() {
	local throttled=6 maybe_throttled=8
	need_waits
	make_cpu_cgroup
	start_busy_in_cgroup
	start_recording -p $target -o ring
	wait_for_work $target
	! has_note $throttled || fail 'a note without a quota'

	# auxtop learns of this quota only after it has taken effect.
	kill -STOP "$recorder"
	limit_cpu_cgroup
	wait_until was_throttled 3
	kill -CONT "$recorder"
	wait_until has_note $maybe_throttled
	wait_until has_note $throttled
	stop_recording
	kill $target

	# On whole CPUs, a cgroup is watched before it has a thread.
	rm -r ring
	start_recording -a -F 9 -o ring
	start_busy_in_cgroup
	wait_until has_note $throttled
	! has_note $maybe_throttled || fail 'the first throttling was missed'
	stop_recording
}

test_a_user_gets_the_stacks_of_long_waits_and_is_told_what_is_missing() {
	need_waits
	need setpriv
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip 'needs kernel.perf_event_paranoid = 2'
	cp "$AUXTOP" "$STORM" .
	chmod 777 . ..
	# auxtop must get a CPU during each wait, and a user cannot raise its priority.
	assert_status 0 nice -n -15 setpriv --reuid 65534 --regid 65534 --clear-groups \
		./auxtop record --call-graph dwarf --buffer 256K -o ring -- ./switch_storm 0 0 2
	assert_equal "$(grep -c 'without kernel stacks and wakers.*sudo' <<<"$stderr")" 1
	chown -R root: ring
	list_waits ring
	assert_equal "$(grep -c 'blocked-threads: .* wait_for_lock' samples)" 2
}

test_no_waits_records_none() {
	need_waits
	for option in --no-waits --no-switch-events; do
		rm -rf ring
		start_recording $option -e cpu-clock -o ring -- "$STORM" 0 0 100
		assert_json "$("$AUXTOP" status --json ring)" '.waits == "off"'
		"$AUXTOP" snap ring
		"$AUXTOP" stop ring
		"$AUXTOP" export --waits -o waits.data ring
		assert_equal "$(perf evlist -i waits.data | xargs)" 'cpu-clock dummy:u'
		wait "$recorder" || true
	done
}
