# Triggers, on this machine's own kernel.

# A probe is hit by every process that maps its file, so each test has copies of its own.
# There is no $SCRATCH while the tests are only being listed.
if [[ ${SCRATCH:-} ]]; then
	WORKLOADS=$SCRATCH/workloads
	mkdir -p "$WORKLOADS"
	cp "$BUILD"/tests/triggers/{family,hitter,liborders.so,loader,orders,shapes} "$WORKLOADS"
fi

# start_loader OPTION...: records the loader, which then takes commands from send_command.
start_loader() {
	mkfifo commands
	exec 3<>commands
	: >answers
	start_recording -e cpu-clock:u -o ring "$@" -- \
		sh -c 'exec "$0" "$1" <commands >answers 3>&-' "$WORKLOADS/loader" "$WORKLOADS/liborders.so"
	send_command hello
}

has_answers() {
	(($(wc -l <answers) >= $1))
}

send_command() {
	local count
	count=$(wc -l <answers)
	echo "$1" >&3
	wait_until has_answers $((count + 1))
}

# timed_calls: "SAMPLES TID NS FROM TO DETAIL" for each snapshot. SAMPLES are those of the call that
# are in stall_on_order.
timed_calls() {
	local file tid ns from to detail
	"$AUXTOP" ls --json ring | jq -r '.[] |
		[.file, .trigger_tid, .call_ns, (.time_ns - .call_ns) / 1e9, .time_ns / 1e9, .detail] | @tsv' |
		while read -r file tid ns from to detail; do
			zstd -qdf "ring/$file" -o perf.data
			echo "$(perf script -i perf.data -G --tid "$tid" -F time,ip,sym </dev/null |
				awk -v from="$from" -v to="$to" '/stall_on_order/ && $1 + 0 >= from && $1 + 0 <= to' |
				wc -l) $tid $ns $from $to $detail"
		done
}

test_five_slow_calls_in_twenty_thousand() {
	local tid ns found_tid call_ns detail close=0
	need_decoder libcapstone
	need_uprobes
	need_perf
	"$AUXTOP" record --probe uprobe --trigger slow:150ms:on_order -o ring -- \
		"$WORKLOADS/orders" 20000 200 210 220 230 240 >slow
	assert_json "$("$AUXTOP" ls --json ring)" 'all(.trigger == "slow" and .whole)'
	timed_calls >calls
	awk '$1 >= 10' calls >found
	assert_equal "$(wc -l <found)" 5 "slow calls"
	while read -r tid ns _ found_tid call_ns _ _ detail; do
		assert_equal "$found_tid" "$tid" thread
		# The probes are outside the program's two readings of the clock.
		((call_ns >= ns))
		close=$((close + (call_ns < ns * 11 / 10)))
		assert_matches "$detail" "^on_order took ($((call_ns / 1000000))|$((call_ns / 1000000 + 1))) ms$"
	done < <(paste -d' ' slow found)
	assert_between $close 3 5 "calls timed to a tenth"
	# A quick call that the host delays is slow too, but none is open during one of the five.
	assert_equal "$(awk 'NR == FNR { from[NR] = $4; to[NR] = $5; next }
		$1 < 10 { for (i in from) if ($4 < to[i] && $5 > from[i]) print }' found calls)" '' "false calls"
}

test_exceptions_longjmp_recursion_and_coroutines() {
	local name options=()
	need_decoder libcapstone
	need_uprobes
	for name in shop::throws jumps recurses tail_calls switches_cases yields; do
		options+=(--trigger "slow:120ms:$name")
	done
	assert_status 0 "$AUXTOP" record -e cpu-clock:u --probe uprobe "${options[@]}" -o ring -- \
		"$WORKLOADS/shapes"
	assert_equal "$stdout" 'all is well'
	assert_equal "$("$AUXTOP" ls --json ring | jq -r '.[].detail | split(" ")[0]' | xargs)" \
		'shop::throws jumps recurses recurses tail_calls switches_cases yields'

	assert_refused 1 'exits of leaves_by_pointer cannot be found: it jumps through a pointer' \
		'--return-probes' "$AUXTOP" record --trigger slow:1ms:leaves_by_pointer -- "$WORKLOADS/shapes"
	assert_equal "$stdout" ''
	"$AUXTOP" record -e cpu-clock:u --trigger slow:120ms:leaves_by_pointer --return-probes -o asked -- \
		"$WORKLOADS/shapes"
	assert_json "$("$AUXTOP" ls --json asked)" 'length == 1 and .[0].call_ns >= 150e6'
}

test_a_function_with_no_clear_start_is_not_timed() {
	need_uprobes
	assert_refused 1 'is_empty cannot be timed: its first instruction is a return' caller \
		"$AUXTOP" record --trigger slow:1ms:is_empty -- "$WORKLOADS/shapes"
	assert_refused 1 'only_loops cannot be timed: it loops back' caller \
		"$AUXTOP" record --trigger slow:1ms:only_loops --return-probes -- "$WORKLOADS/shapes"
}

test_names_and_misses() {
	need_uprobes
	assert_refused 1 "no function 'on_ordre'" "did you mean 'on_order'" \
		"$AUXTOP" record --trigger call:on_ordre -- "$WORKLOADS/orders" 4
	assert_refused 1 "no function 'throws'" "did you mean 'shop::throws'" \
		"$AUXTOP" record --trigger call:throws -- "$WORKLOADS/shapes"
	assert_refused 1 "liborders has no function 'main'" stripped \
		"$AUXTOP" record --trigger call:main@liborders -- "$WORKLOADS/orders" 4
	assert_refused 2 'file must be named' @OBJECT "$AUXTOP" record -a --trigger call:main
	assert_refused 2 'TIME needs a unit' slow:TIME "$AUXTOP" record --trigger slow:2:main
	assert_refused 2 'not a kind of trigger' every: "$AUXTOP" record --trigger often
	assert_refused 2 'needs a process to watch' PID "$AUXTOP" record -a --trigger crash
	"$AUXTOP" record -e cpu-clock:u --max-firings 2 --trigger call:main --trigger 'call:shop::throws(int)' \
		--trigger call:_ZN4shop6throwsEi@shapes -o ring -- "$WORKLOADS/shapes"
	assert_json "$("$AUXTOP" ls --json ring)" 'length == 2 and .[0].detail == "main was called"'
}

test_a_stripped_function_is_found_through_its_debug_link() {
	need_uprobes
	objcopy --only-keep-debug "$WORKLOADS/shapes" shapes.debug
	objcopy --strip-all --add-gnu-debuglink=shapes.debug "$WORKLOADS/shapes" shapes
	"$AUXTOP" record -e cpu-clock:u --trigger call:main@shapes -o ring -- ./shapes
	assert_json "$("$AUXTOP" ls --json ring)" '.[0].detail == "main was called"'
	# The debug file of another build would put the probe in the wrong place.
	objcopy --only-keep-debug "$WORKLOADS/orders" shapes.debug
	assert_refused 1 "shapes has no function 'main'" stripped \
		"$AUXTOP" record --trigger call:main@shapes -- ./shapes
}

test_a_library_loaded_later_and_triggers_changed_while_running() {
	need_uprobes
	start_loader --probe uprobe --trigger call:on_order@liborders.so
	assert_contains "$(<record.log)" 'liborders.so is not loaded yet'
	send_command load
	wait_until status_is ring '.triggers[0].method == "uprobe"'
	# Another process's calls are not the target's.
	"$WORKLOADS/orders" 40
	send_command order
	wait_until status_is ring '.saved == 1'
	assert_equal "$("$AUXTOP" trigger ring call:snapshot_here)" 2
	assert_status 1 "$AUXTOP" trigger ring call:snapshot_there
	assert_contains "$stderr" "did you mean 'snapshot_here'"
	"$AUXTOP" trigger --remove ring 1
	send_command order
	send_command mark
	wait_until status_is ring '.saved == 2'
	assert_matches "$("$AUXTOP" status ring)" '^ 2 uprobe +1 +1 +0 +- +call:snapshot_here'
	stop_recording
	assert_json "$("$AUXTOP" ls --json ring)" '[.[].detail] == ["on_order was called", "snapshot_here was called"]'
}

test_a_program_in_a_container() {
	need_uprobes
	need unshare
	mkdir hidden
	mkfifo commands
	exec 3<>commands
	: >answers
	unshare -m sh -c 'mount -t tmpfs none hidden && cp "$0" hidden && exec hidden/loader x' \
		"$WORKLOADS/loader" <commands >answers &
	send_command hello
	start_recording -e cpu-clock:u -p $! --probe uprobe --trigger call:snapshot_here --trigger crash -o ring
	send_command mark
	wait_until status_is ring '.saved == 1'
	kill -ABRT "$(target_pid ring)"
	wait "$recorder"
	assert_json "$("$AUXTOP" ls --json ring)" '[.[].trigger] == ["call", "crash"]'
}

# auxtop allocates too, and more often than the probes can report. A copy of libc spares the machine.
test_auxtop_does_not_hit_its_own_probes() {
	need_uprobes
	cp "$(ldd "$WORKLOADS/orders" | awk '$1 ~ /^libc\./ { print $3 }')" "$WORKLOADS"
	assert_status 0 env LD_LIBRARY_PATH="$WORKLOADS" "$AUXTOP" record -e cpu-clock:u -o ring \
		--probe uprobe --trigger call:malloc@libc --max-firings 1 -- ls /dev/null
	assert_lacks "$stderr" 'faster than they can be read'
	assert_json "$("$AUXTOP" ls --json ring)" '.[0].trigger == "call"'
}

test_a_user_gets_breakpoints() {
	need_decoder libcapstone
	need_root
	need setpriv
	need_perf_events
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip 'needs kernel.perf_event_paranoid <= 2'
	cp "$AUXTOP" "$WORKLOADS"/{orders,liborders.so} .
	chmod 777 . ..
	setpriv --reuid 65534 --regid 65534 --clear-groups ./auxtop record --trigger call:main \
		--trigger slow:150ms:on_order -o ring -- ./orders 32 200 1 1 200
	assert_json "$("$AUXTOP" ls --json ring)" '[.[].trigger] == ["call", "slow", "slow"]'
}

# start_family OPTION...: like start_loader.
start_family() {
	need_uprobes
	mkfifo commands
	exec 3<>commands
	: >answers
	"$WORKLOADS/family" <commands >answers 3>&- &
	send_command hello
	start_recording -e cpu-clock:u -p $! -o ring --warm-up 1h "$@"
}

test_breakpoints_follow_threads_forks_exec_and_copied_code() {
	local command hits=0
	start_family --trigger call:marked
	for command in call thread fork exec fork remap; do
		send_command $command
		wait_until status_is ring ".triggers[0].hits == $((++hits))"
	done
	# Reopening the buffers must not place the breakpoints twice.
	"$AUXTOP" set ring buffer=256K
	send_command call
	wait_until status_is ring '.triggers[0] | .hits == 7 and .method == "breakpoint" and .fallback_reason == null'
	stop_recording
	assert_lacks "$(<record.log)" uprobe
}

test_uprobes_are_announced_when_breakpoints_run_out() {
	[[ $(uname -m) == x86_64 ]] || skip 'the number of breakpoints is known only on x86'
	need_decoder libcapstone
	start_family --trigger slow:1s:marked --trigger call:marked --trigger slow:2s:marked
	assert_contains "$(<record.log)" 'slow:2s:marked uses uprobes, because it needs 2 hardware breakpoints'
	assert_contains "$(<record.log)" 'and 1 is free while other triggers hold 3'
	assert_contains "$(<record.log)" 'crash a program that copies its own code'
	send_command call
	wait_until status_is ring '[.triggers[] | .method, .hits] == ["breakpoint", 1, "breakpoint", 1, "uprobe", 1]'
	send_command hold
	"$AUXTOP" trigger ring call:marked@family
	status_is ring '.triggers[3] | .method == "uprobe" and (.fallback_reason | test("0 are free"))'
	assert_refused 1 'needs 2 hardware breakpoints' '--probe uprobe' "$AUXTOP" record --probe breakpoint \
		-p "$(target_pid ring)" --trigger slow:1s:marked -o refused
	stop_recording
	assert_refused 2 'not a kind of probe' breakpoint "$AUXTOP" record --probe kprobe -- true
}

# Uprobes would catch these calls, but could kill a program that copies its own code.
test_short_programs_keep_breakpoints_and_the_missed_calls_are_stated() {
	need_uprobes
	start_recording -e cpu-clock:u --trigger call:hit@hitter -o ring -- \
		sh -c 'for i in $(seq 5); do "$0" 3 20000; done; exec sleep 600' "$WORKLOADS/hitter"
	wait_until status_is ring '.triggers[0] | (.reason // "" | test("first calls.*--probe uprobe")) and
		.method == "breakpoint" and .fallback_reason == null'
	assert_contains "$(<record.log)" 'first calls'
	stop_recording
}

test_a_trigger_fires_on_all_cpus_when_p_overrides_c() {
	need_uprobes
	(($(nproc) > 1)) || skip 'needs two CPUs'
	taskset -c 1 "$WORKLOADS/hitter" 1000000 1000 &
	wait_until has_thread $! hitter
	start_recording -e cpu-clock:u -C 0 -p $! --trigger call:hit --max-firings 1 -o ring
	wait_until status_is ring '.triggers[0].fired == 1'
	stop_recording
}

test_the_trigger_command_says_why_a_trigger_cannot_fire() {
	need_uprobes
	# As with Debian's redis-server, the program is started through a link of another name.
	ln -s "$WORKLOADS/hitter" linked
	./linked 1000000 1000 &
	wait_until has_thread $! linked
	start_recording -e cpu-clock:u -p $! --max-firings 1 -o ring
	assert_status 0 "$AUXTOP" trigger ring call:on_order@liborders
	assert_equal "$stdout" 1
	assert_contains "$stderr" 'liborders is not loaded yet'
	assert_lacks "$("$AUXTOP" status ring)" 'costs the target'
	assert_status 0 "$AUXTOP" trigger ring call:hit@linked
	assert_equal "$stderr" ''
	wait_until status_is ring '.triggers[1].fired == 1'
	assert_status 0 "$AUXTOP" trigger ring every:1h
	assert_contains "$stderr" 'max-firings is reached'
	stop_recording
}

test_a_hot_trigger_shows_its_cost() {
	need_uprobes
	start_recording -e cpu-clock:u --trigger call:hit --trigger call:main --trigger every:3600 \
		--warm-up 1h -o ring -- "$WORKLOADS/hitter" 10000000000 0
	assert_contains "$(<record.log)" 'every:3600 has no unit, so it is taken as seconds'
	wait_until grep -qE "warning: probes take about [0-9]+% of the target's time, .* call:hit;" record.log
	wait_until status_is ring '.triggers | .[0].cost > 0.05 and .[1].cost < 0.001 and .[2].cost == null'
	assert_matches "$("$AUXTOP" status ring)" '^#1 costs the target about [0-9.]+% of its time'
	assert_matches "$("$AUXTOP" status --prometheus ring)" '^auxtop_trigger_cost_ratio.*"call:hit"} [01]'
	stop_recording
}

# A disarmed trigger stays so for at least 250 ms, which a false duration would include.
test_a_budget_limits_the_cost_and_gives_no_false_duration() {
	# On a busy machine, removing uprobes is slow, and they then stay disarmed for long.
	local kind WAIT_LIMIT=120
	need_decoder libcapstone
	need_uprobes
	for kind in breakpoint uprobe; do
		start_recording -e cpu-clock:u --probe $kind --probe-budget 5% --trigger slow:240ms:hit \
			-o $kind -- "$WORKLOADS/hitter" 10000000000 0
		wait_until status_is $kind '.triggers[0].disarmed_ns > 1e9'
		set -- "$("$AUXTOP" status --json $kind | jq '.triggers[0].hits')"
		wait_until status_is $kind ".triggers[0] | .disarmed_ns > 3e9 and .hits > $1"
		# Closing uprobes can run up a debt, which is repaid by the time that they are armed again.
		wait_until status_is $kind '.triggers[0].cost_ns < 0.1 * .elapsed_ns'
		status_is $kind '.triggers[0].fired == 0'
		stop_recording
		assert_contains "$(<record.log)" 'disarmed part of the time'
	done
	assert_refused 2 'not a percentage' 5% "$AUXTOP" record --probe-budget 0 -- true
}

test_a_probe_that_cannot_fire_is_removed() {
	need_uprobes
	start_loader --probe uprobe --trigger call:snapshot_here@loader --max-firings 1
	wait_until status_is ring '.triggers[0].method == "uprobe"'
	send_command mark
	wait_until status_is ring '.saved == 1 and .triggers[0].state == "spent"'
	send_command storm
	status_is ring '.triggers[0].hits == 1'
	stop_recording
	assert_contains "$(<record.log)" 'removed the probes of call:snapshot_here@loader'
}

test_tracepoints_keep_to_the_target() {
	local options=(-e cpu-clock:u --trigger tracepoint:syscalls:sys_enter_getppid) cpus
	need_root
	need_perf_events
	need unshare
	with_tracefs() {
		unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"' - "$@"
	}
	with_tracefs test -d /sys/kernel/tracing/events/syscalls || skip 'needs system call tracepoints'
	read -ra cpus < <(taskset -cp $$ | grep -oE '[0-9]+' | tail -n +2 | xargs)
	((${#cpus[@]} > 1)) || skip 'needs two CPUs'

	# The shell calls getppid once itself.
	with_tracefs "$AUXTOP" record "${options[@]}" -o children -- sh -c '"$0" 3 1000; true' "$WORKLOADS/hitter"
	assert_json "$("$AUXTOP" ls --json children)" '[.[].trigger_tid] | group_by(.) | any(length == 3)'
	with_tracefs "$AUXTOP" record "${options[@]}" -C "${cpus[0]}" -o elsewhere -- \
		taskset -c "${cpus[1]}" sh -c '"$0" 3 1000 & echo $! >pid; wait' "$WORKLOADS/hitter"
	assert_json "$("$AUXTOP" ls --json elsewhere)" "all(.trigger_tid != $(<pid))"

	# auxtop is a child of its target here, and it polls all the time. The shell never does.
	assert_status 0 with_tracefs sh -c '"$0" record -e cpu-clock:u -p $$ --duration 300ms -o own \
		--trigger tracepoint:syscalls:sys_enter_ppoll; true' "$AUXTOP"
	assert_json "$("$AUXTOP" ls --json own)" 'all(.trigger != "tracepoint")'
}

test_a_storm_is_counted_and_kill_leaves_nothing() {
	local pid before calls=100000
	need_uprobes
	code() { dd if="/proc/$1/mem" bs=1 skip=$((16#$2 + 16#$3)) count=1 status=none | od -An -tx1; }
	start_loader --probe uprobe --buffer 64K --keep-count 5
	pid=$(target_pid ring)
	set -- "$pid" "$(grep -m1 /loader "/proc/$pid/maps" | cut -d- -f1)" \
		"$(nm "$WORKLOADS/loader" | awk '$3 == "snapshot_here" { print $1 }')"
	before=$(code "$@")
	"$AUXTOP" trigger ring call:snapshot_here
	[[ $(code "$@") != "$before" ]] || fail 'no probe is there'
	# The kernel reports dropped hits only with the next one that finds room in that CPU's ring.
	one_more_adds_up() {
		send_command mark
		calls=$((calls + 1))
		sleep 0.3
		status_is ring ".triggers[0] | .hits + .lost_records == $calls and .hits == .fired + .suppressed"
	}
	taskset -acp "$(taskset -cp $$ | grep -oE '[0-9]+$')" "$pid" >/dev/null
	send_command storm
	wait_until one_more_adds_up
	status_is ring '.queued <= 68 and .refused == 0 and .triggers[0].suppressed > 0'
	kill -KILL "$recorder"
	wait "$recorder" || true
	# Whoever reads the recorder's /proc as it dies keeps its events open a little longer.
	is_as_before() { [[ $(code "$@") == "$before" ]]; }
	wait_until is_as_before "$@"
	send_command mark
}

test_policies() {
	need_decoder libcapstone
	need_uprobes
	start_loader --trigger call:snapshot_here@loader --warm-up 1h
	wait_until status_is ring '.triggers[0].method == "breakpoint"'
	send_command mark
	wait_until status_is ring '.triggers[0] | .suppressed == 1 and .fired == 0'
	stop_recording
	rm -r ring commands

	start_loader --probe uprobe --trigger call:snapshot_here@loader --cool-down 1h --trigger-delay 300ms
	wait_until status_is ring '.triggers[0].method == "uprobe"'
	send_command mark
	send_command mark
	wait_until status_is ring '.saved == 1 and (.triggers[0] | .suppressed == 1 and .fired == 1)'
	stop_recording
	assert_json "$("$AUXTOP" ls --json ring)" '.[0] | ([.buffers[].to_ns | values] | max) - .time_ns >= 300e6'

	"$AUXTOP" record -e cpu-clock:u --trigger slow:90ms:on_order --keep-worst --keep-count 2 -o worst -- \
		"$WORKLOADS/orders" 4 400 100 300 100 200
	assert_json "$("$AUXTOP" ls --json worst)" '[.[].call_ns] | length == 2 and .[0] >= 400e6 and .[1] >= 300e6'
}

test_nothing_fires_while_tracing_is_off() {
	need_perf_events
	start_recording -D -1 --trigger every:10ms --max-firings 2 -o ring -- sleep 600
	wait_until status_is ring '.triggers[0].hits >= 3'
	status_is ring '.triggers[0].fired == 0'
	"$AUXTOP" resume ring
	wait_until status_is ring '.saved == 2'
	stop_recording
	assert_matches "$(<record.log)" '^auxtop: every:10ms: 2 fired, [1-9][0-9]* suppressed$'
}

test_the_end_accounts_for_every_firing() {
	need_uprobes
	assert_status 0 "$AUXTOP" record -e cpu-clock:u --trigger call:hit --trigger call:hit@libabsent \
		--trigger-delay 1h -o ring -- "$WORKLOADS/hitter" 10 1000
	assert_contains "$stderr" 'call:hit@libabsent never found its function'
	set -- "$("$AUXTOP" ls --json ring | jq length)"
	assert_contains "$stderr" "call:hit: $1 fired, $((10 - $1)) suppressed"
}

test_every_fill_crash_and_exit() {
	need_perf_events
	start_recording --trigger every:50ms --max-firings 3 -o every -- sleep 600
	wait_until status_is every '.triggers[0].hits > 3'
	stop_recording
	assert_json "$("$AUXTOP" ls --json every)" '[.[].trigger] == ["every", "every", "every"]'
	start_recording --trigger fill:5% --buffer 512K --per-thread -o ring -- "$PROGRAMS/busy"
	wait_until status_is ring '.saved >= 5'
	stop_recording
	assert_json "$("$AUXTOP" ls --json ring)" 'all(.trigger == "fill" and .trace_bytes >= 0.05 * 524288) and
		all(.[].buffers[]; .lost_bytes == 0)'
	assert_status 139 "$AUXTOP" record --trigger exit --trigger crash -o crash -- sh -c 'kill -SEGV $$'
	assert_json "$("$AUXTOP" ls --json crash)" 'length == 1 and (.[0].detail | test("died of SIGSEGV"))'
	assert_status 7 "$AUXTOP" record --trigger exit --trigger crash -o exit -- sh -c 'exit 7'
	assert_json "$("$AUXTOP" ls --json exit)" 'length == 1 and (.[0].detail | test("exited with 7"))'
}

test_the_browser_opens_on_the_slow_call() {
	need_decoder libcapstone
	need_uprobes
	need tmux
	chrt -f 1 true || skip 'real-time priorities are refused here'
	# On a loaded machine, a wait for the CPU would otherwise be the first cause.
	"$AUXTOP" record -e cpu-clock:u --trigger "slow:150ms:on_order@$WORKLOADS/liborders.so" -o ring -- \
		chrt -f 1 "$WORKLOADS/orders" 4 200
	screen_start 100x30 "$AUXTOP" browse ring
	screen_wait 'on_order took'
	screen_keys Enter
	screen_wait '\[Why\]'
	screen_wait '^▸.* running +.*on_order'
	screen_keys Enter
	screen_wait "^ *\[$("$AUXTOP" ls --json ring | jq -r '.[-1].detail') +\]"
	screen_wait 'io zoom'
	screen_keys Escape Escape q
	screen_wait_exit 0

	# A call that slept leaves almost no samples.
	"$AUXTOP" record -e cpu-clock:u -F 20000 --trigger slow:120ms:jumps -o slept -- "$WORKLOADS/shapes"
	screen_start 100x30 "$AUXTOP" browse slept
	screen_wait 'jumps took'
	screen_keys Enter
	screen_wait '^▸.* sleep '
	screen_keys Enter
	screen_wait '[0-9]{3} ms at .*  sleep: '
}

test_setting_a_trigger_on_the_screen() {
	need_decoder libcapstone
	need_uprobes
	need tmux
	screen_start 100x30 "$AUXTOP" -e cpu-clock:u -o ring -- "$WORKLOADS/orders" 100000000
	screen_wait sampling
	screen_keys t
	screen_wait 'No triggers'
	screen_keys a
	screen_wait FUNCTION
	screen_keys / on_ord Enter
	screen_wait '^▸ on_order +liborders.so'
	screen_keys Enter
	screen_wait 'Trigger: slow:1ms:on_order@liborders.so'
	screen_keys Enter
	screen_wait '^trigger slow:1ms:on_order@liborders.so +fired'
	screen_wait 'FROM +CALLS +OR MORE +longest'
	screen_wait '^ +[0-9]+ [nµ]s +[0-9.]+k? +[0-9.]+k? +█'
	screen_keys d
	screen_wait 'No triggers'
	screen_keys q
	screen_wait_exit 0
}

test_whole_cpus_are_searched_for_a_function() {
	need_uprobes
	need tmux
	"$WORKLOADS/loader" x < <(sleep 600) &
	screen_start 80x24 "$AUXTOP" -e cpu-clock:u -a -o ring
	screen_wait sampling
	screen_keys t a
	screen_wait 'No single program'
	screen_keys / snapshot_here Enter
	screen_wait '^. snapshot_here +loader'
}
