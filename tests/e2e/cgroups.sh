# -G traces a cgroup's members, and only they fire triggers. The guest tests cover version 1.

SMALL=(-e cpu-clock:u -F 1000 --buffer 256K -o ring)

# make_cgroup: sets $cgroup to the name of a new cgroup, and $folder to its folder.
make_cgroup() {
	local mount
	need_root
	need_perf_events 0
	mount=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ { v1 = $2 } $3 == "cgroup2" { v2 = $2 }
		END { print v1 ? v1 : v2 }' /proc/self/mounts)
	[[ $mount ]] || skip 'no cgroup hierarchy is mounted'
	cgroup=auxtop-test-$$
	folder=$mount/$cgroup
	mkdir "$folder" "$folder/inner" || skip 'cgroups cannot be created here'
	trap remove_cgroup EXIT
}

remove_cgroup() {
	[[ -d $folder ]] || return 0
	cat "$folder/cgroup.procs" "$folder/inner/cgroup.procs" | xargs -r kill -KILL
	wait_until rmdir "$folder/inner" 2>/dev/null
	wait_until rmdir "$folder" 2>/dev/null
}

# start_busy PROGRAM [FOLDER]: sets $busy to its pid, and moves it into that cgroup.
start_busy() {
	"$1" &
	busy=$!
	wait_for_work $busy
	[[ -z ${2:-} ]] || echo $busy >"$2/cgroup.procs"
}

hits() {
	"$AUXTOP" status --json ring | jq '.triggers[0].hits'
}

test_a_cgroup_is_sampled_as_perf_samples_it() {
	local member joiner ours theirs
	need_perf
	make_cgroup
	start_busy "$PROGRAMS/busy" "$folder"
	member=$busy
	start_busy "$PROGRAMS/busy"
	start_busy "$PROGRAMS/busy"
	joiner=$busy
	start_recording "${SMALL[@]}" -Se -G "$cgroup,$cgroup"
	status_is ring ".target == \"cgroup /$cgroup\""
	"$AUXTOP" set ring buffer=512K
	echo $joiner >"$folder/inner/cgroup.procs"
	perf record -q -N -B --no-bpf-event -a -e cpu-clock:u -F 1000 -G "$cgroup" -- sleep 0.5
	remove_cgroup
	wait_until has_ended "$recorder"
	wait "$recorder"
	assert_contains "$(<record.log)" 'the cgroup has been removed'

	"$AUXTOP" record "${SMALL[@]}" -G "$cgroup" 2>record.log && fail 'it traced a removed cgroup'
	theirs=$(perf script -F pid | sort -nu | xargs)
	assert_equal "$theirs" "$(printf '%s\n' $member $joiner | sort -n | xargs)" "perf's processes"
	ours=$("$AUXTOP" report --json ring)
	assert_equal "$(jq '.threads[].pid' <<<"$ours" | sort -n | xargs)" "$theirs" 'the processes'
	assert_json "$ours" '.functions[0].name == "busy_loop"'
}

test_a_cgroup_gets_whole_stacks_with_no_options() {
	[[ $(uname -m) == x86_64 ]] || skip 'only x86-64 leaves frame pointers out'
	make_cgroup
	start_recording -e cpu-clock:u -G "$cgroup" -o empty
	status_is empty '.call_graph == "dwarf" and (.call_graph_reason | test("no process"))'
	stop_recording

	gcc -O2 -D_GNU_SOURCE -fomit-frame-pointer -pthread -o bare "$ROOT/tests/programs/busy.c"
	sleep 600 &
	echo $! >"$folder/cgroup.procs"
	start_busy ./bare "$folder/inner"
	start_recording -e cpu-clock:u -G "$cgroup" -o ring
	status_is ring '.call_graph == "dwarf" and .call_graph_reason == "bare has no frame pointers" and
		.frequency * (.stack_size + 512) < .buffer_size'
	wait_until has_unsaved ring 500000
	stop_recording
	assert_json "$("$AUXTOP" report --json ring)" \
		'(.functions[] | select(.name == "_start").total) >= 0.95 * .total'
}

test_only_members_of_a_cgroup_fire_triggers() {
	local probe before
	make_cgroup
	cp "$PROGRAMS/busy" .
	for probe in auto breakpoint; do
		start_busy ./busy
		start_recording "${SMALL[@]}" -G "$folder" --probe $probe --trigger slow:1h:busy_loop
		wait_for_work $busy
		assert_equal "$(hits)" 0 'hits before it joined'
		echo $busy >"$folder/inner/cgroup.procs"
		wait_until status_is ring '.triggers[0].hits > 0'
		echo $busy >"${folder%/*}/cgroup.procs"
		has_no_more_hits() {
			before=$(hits)
			wait_for_work "$busy"
			[[ $(hits) == "$before" ]]
		}
		WAIT_LIMIT=10 wait_until has_no_more_hits
		stop_recording
		kill $busy
	done
}

test_spans_usdt_probes_and_go_calls_fire_only_in_the_cgroup() {
	local member
	need_uprobes
	need_decoder libcapstone
	make_cgroup
	cp "$BUILD/tests/triggers/"{spans,goroutines} .
	start_recording "${SMALL[@]}" -G "$cgroup" --trigger "usdt:shop:order__done@$PWD/spans" \
		--trigger "between:200ms:usdt:shop:order__start@$PWD/spans..usdt:shop:order__done@$PWD/spans" \
		--trigger slow:1ns:main.hit
	./goroutines 1000000 100000 &
	./spans 1 250
	status_is ring 'all(.triggers[]; .hits == 0)'
	(echo $BASHPID >"$folder/cgroup.procs" && exec ./spans 1 250)
	wait_until status_is ring '.triggers | .[0].hits > 0 and .[1].fired > 0 and .[2].hits == 0'
	./goroutines 1000000 100000 &
	member=$!
	echo $member >"$folder/inner/cgroup.procs"
	wait_until status_is ring '.triggers[2].fired > 1'
	stop_recording
	assert_json "$("$AUXTOP" explain --json ring)" \
		"[.stalls[] | select(.what == \"main.hit\").pid] | unique == [$member]"
}

test_system_calls_and_waits_for_a_cpu_are_timed_only_in_the_cgroup() {
	local member
	make_cgroup
	cp "$BUILD/tests/triggers/hitter" .
	./hitter 1000000 1000 &
	./hitter 1000000 1000 &
	member=$!
	start_recording "${SMALL[@]}" -G "$cgroup" --trigger runqueue:1ns --trigger syscall:1ns:getppid \
		--cool-down 20ms
	# auxtop's own threads do not count, even as members.
	echo "$recorder" >"$folder/cgroup.procs"
	wait_until has_thread $member hitter
	"$AUXTOP" set ring buffer=512K
	status_is ring 'all(.triggers[]; .hits == 0)'
	echo $member >"$folder/inner/cgroup.procs"
	# Most of its waits begin with a wakeup by a timer, outside the cgroup.
	wait_until status_is ring '.saved > 2 and (.triggers | .[1].hits > 100 and .[0].hits >= .[1].hits * 0.9)'
	stop_recording
	assert_json "$("$AUXTOP" ls --json ring)" "all(.trigger_tid == $member or .call_ns == null)"
}

test_mistakes_with_cgroups_are_explained() {
	make_cgroup
	refused() { assert_refused "$1" "$2" "$3" "$AUXTOP" record --duration 1ms "${@:4}"; }
	refused 1 "no cgroup '$cgroup/none'" /proc/PID/cgroup -G "$cgroup/none"
	refused 1 'no cgroup' /proc/PID/cgroup -G ..
	refused 1 'no cgroup' /proc/PID/cgroup -G cgroup.procs
	refused 2 'the same cgroup' 'a recording for each' -G "$cgroup,$cgroup/inner"
	refused 2 'the same cgroup' 'a recording for each' -G ''
	refused 2 '-G and -p' 'only one' -G "$cgroup" -p $$
}

has_blocked_stack() {
	"$AUXTOP" snap ring >/dev/null
	"$AUXTOP" export --waits -o waits.data ring 2>/dev/null
	perf script -i waits.data -G -F tid,event 2>/dev/null | awk '/blocked-threads/ { print $1 }' | sort -u >tids
	[[ -s tids ]]
}

test_only_the_members_have_their_blocked_stacks_read() {
	need_perf
	make_cgroup
	sleep 100 &
	sleep 100 &
	echo $! >"$folder/inner/cgroup.procs"
	member=$!
	start_recording "${SMALL[@]}" -G "$cgroup"
	wait_until has_blocked_stack
	stop_recording
	assert_equal "$(<tids)" $member
}
