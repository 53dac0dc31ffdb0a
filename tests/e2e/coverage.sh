# What the reports, exports and views say about the time and the frames that a snapshot lacks.
# shellcheck source=tests/decode/lib.sh
. "$ROOT/tests/decode/lib.sh"

# record RING [OPTION...] -- STEP...: the steps are those of tests/programs/phases.c.
record() {
	local options=()
	need_perf_events
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	cp "$PROGRAMS/phases" .
	"$AUXTOP" record -q -e cpu-clock:u -F 2000 -o "${options[@]}" -- ./phases "${@:2}"
}

# attach EVENT STEP...: records into "ring" once the program waits. Sets $program.
attach() {
	need_perf_events
	"$PROGRAMS/phases" wait "${@:2}" &
	program=$!
	wait_until test -e waiting
	wait_until grep -q '^State:.S' "/proc/$program/status"
	"$AUXTOP" record -e "$1" -F 2000 -o ring -p "$program" 2>log &
	wait_until grep -q 'auxtop: recording' log
}

# Lets the program go on to its next "wait".
wake() {
	rm waiting
	kill -USR1 "$program"
	wait_until test -e waiting
}

report() {
	"$AUXTOP" report --json "$@" 2>notes
}

exported() {
	"$AUXTOP" export --format "$1" -o - "${@:2}" 2>notes
}

need_two_cpus() {
	taskset -c 0 taskset -c 1 true || skip "needs CPUs 0 and 1"
}

test_one_wrapped_buffer_is_marked_in_reports_and_exports() {
	local json rest
	need_two_cpus
	record ring --buffer 256K --call-graph dwarf,1024 -- cpu=0 work=10 cpu=1 work=500
	json=$(report ring)
	assert_json "$json" '.coverage | (.holes | length) == 1 and .uncovered_ns > 3e8 and
		(.holes[0] | .cpu == 1 and .reason == "overwritten")'
	assert_contains "$(<notes)" '(overwritten on CPU 1)'
	# The time on CPU 1 lies between two switches on CPU 0 and CPU 1, and is no wait.
	assert_json "$json" '.threads[0].off_cpu_ns <= (.coverage | .to_ns - .holes[0].to_ns)'
	rest=$(sed -nE 's/.*--time ([0-9.]+,) .*/\1/p' notes)
	assert_json "$(report ring --time "$rest")" '.total > 0 and .coverage.holes == []'
	assert_json "$(report ring --cpu 0)" '.total > 0 and .coverage.uncovered_ns == 0'

	assert_matches "$("$AUXTOP" report ring 2>notes)" 'not covered: overwritten on CPU 1$'
	assert_matches "$(exported folded ring)" '^\[not covered\];.* on CPU 1 0$'
	assert_equal "$(exported csv ring | awk -F, '$6 == "not_covered" { print $2, $13, $14 }')" \
		"1 $(jq .coverage.uncovered_ns <<<"$json") overwritten"
	assert_json "$(exported perfetto ring)" '.traceEvents | map(select(.cat == "not_covered")) |
		length == 1 and .[0].dur > 3e5 and .[0].name == "overwritten on CPU 1"'

	record whole -- cpu=0 work=10 cpu=1 work=50
	assert_json "$(report whole)" '.coverage | .uncovered_ns == 0 and .call == null'
	assert_json "$(report whole --compare ring)" \
		'.before.coverage.holes == [] and .after.coverage.uncovered_ns > 3e8'
	record cut -S16K -- cpu=0 work=300
	assert_json "$(report cut)" '.coverage.holes | length == 1 and .[0].reason == "cut"'
	record thread --per-thread --buffer 64K --call-graph dwarf,1024 -- work=200
	assert_json "$(report thread)" '.coverage.holes[0].tid == .threads[0].tid'
}

test_a_slow_call_says_which_buffer_would_hold_it() {
	local options=(--call-graph 'dwarf,1024' --trigger slow:100ms:slow_call) size
	record ring --buffer 256K "${options[@]}" -- cpu=0 work=200 slow=400 nap=200
	assert_json "$(report ring --id 1)" '.coverage.call |
		.held_ns > 0 and .held_ns < (.to_ns - .from_ns) / 2'
	assert_matches "$(<notes)" "of the call's .* is held .*--buffer [0-9]+M should hold it all"
	size=$(report ring --id 1 | jq .coverage.call.needs_buffer_size)
	# On a busy machine the samples that are left may be sparser than those that were lost.
	record larger --buffer $((2 * size)) "${options[@]}" -- cpu=0 work=200 slow=400 nap=200
	assert_json "$(report larger --id 1)" '.coverage.call |
		.held_ns == .to_ns - .from_ns and .needs_buffer_size == null'

	need tmux
	screen_start 100x30 "$AUXTOP" browse ring/00000001.data.zst --baseline larger/00000001.data.zst
	screen_wait '^bad: .* not covered: overwritten on CPU 0'
	screen_keys Tab Tab
	screen_wait "^call +.* of the call's .* is held"
	screen_wait '░ not covered'
	for view in Functions Flame Timeline; do
		screen_keys Tab
		screen_wait "\[$view\]"
		screen_wait '^[0-9.]+ m?s of .* not covered: overwritten on CPU 0'
	done
	screen_wait '░ overwritten on CPU 0 ░'
}

test_stacks_that_are_too_deep_get_a_truncated_root() {
	local how
	[[ $(</proc/sys/kernel/perf_event_max_stack) -lt 300 ]] || skip "the depth limit is raised"
	for how in fp dwarf; do
		record $how --call-graph $how -- deep=300 slow=50
		assert_json "$(report $how)" '.truncated_stacks > 0 and
			.truncated_stacks == (.functions[] | select(.name == "[truncated]") | .total)'
		assert_contains "$(<notes)" 'under [truncated]'
		assert_equal "$(exported folded $how | grep ';descend;work ' | cut -d';' -f2 | sort -u)" \
			'[truncated]'
		assert_lacks "$(exported folded $how | grep slow_call)" truncated
	done
}

test_waits_at_both_ends_of_a_snapshot_count() {
	attach cpu-clock:u work=30 wait
	sleep 0.4
	wake
	sleep 0.4
	"$AUXTOP" snap ring
	assert_json "$(report ring --id 1)" '.threads[0].off_cpu_ns as $off | $off >= 7.9e8 and
		$off < .coverage.to_ns - .coverage.from_ns - 2.5e7'
	assert_json "$(report ring --id 1 --time -200ms,-100ms)" '.total == 0 and .notes == [] and
		(.threads[0] | .name == "phases" and .off_cpu_ns == 1e8)'
	assert_json "$(exported perfetto ring --id 1)" '.traceEvents |
		map(select(.cat == "off_cpu" and .args.partial and .dur > 3.9e5)) | length == 2'
	assert_equal "$(exported csv ring --id 1 | tail -1 | cut -d, -f6,14)" off_cpu,cut
}

test_a_pause_or_a_missing_snapshot_is_no_wait() {
	attach cpu-clock:u wait work=300 wait work=300 wait wait
	wake
	"$AUXTOP" pause ring
	wake
	"$AUXTOP" resume ring
	"$AUXTOP" snap ring
	wake
	"$AUXTOP" snap ring
	wake
	"$AUXTOP" snap ring
	local sound='.coverage.uncovered_ns >= 3e8 and
		.threads[0].off_cpu_ns <= (.coverage | .to_ns - .from_ns - .uncovered_ns)'
	assert_json "$(report ring --id 1)" "$sound"' and all(.coverage.holes[]; .reason == "paused")'
	assert_json "$(report ring --id 1,3)" "$sound"' and .coverage.uncovered_ns >= 6e8 and
		any(.coverage.holes[]; .reason == "not_saved")'
	assert_json "$(report ring --id 2-3)" '.coverage.holes == []'
}

test_a_thread_that_waits_throughout_has_a_row() {
	need_perf_events 1
	attach cpu-clock
	sleep 0.2
	"$AUXTOP" snap ring
	assert_json "$(report ring --id 1)" '.total == 0 and .threads[0].off_cpu_ns >= 1.9e8'
	assert_json "$(report ring --id 1 --time -100ms,-50ms)" '.threads[0].off_cpu_ns == 5e7'
	"$AUXTOP" pause ring
	sleep 0.1
	"$AUXTOP" resume ring
	sleep 0.1
	"$AUXTOP" snap ring
	assert_json "$(report ring --id 1-2)" '.coverage.uncovered_ns >= 1e8 and
		(.coverage | .to_ns - .from_ns - .uncovered_ns) - .threads[0].off_cpu_ns < 5e7'
}

test_a_thread_waits_neither_before_its_birth_nor_after_its_exit() {
	need_perf_events 0
	"$AUXTOP" record -q -a -e cpu-clock -F 500 -o ring -- \
		sh -c 'sleep 0.5; "$0" work=10 nap=20; sleep 0.5' "$PROGRAMS/phases"
	assert_json "$(report ring)" '[.threads[] | select(.name == "phases" and .switches < 200 and
		.off_cpu_ns >= 2e7 and .off_cpu_ns < 4.5e8)] | length >= 1'
}
