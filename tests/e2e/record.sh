# Recording with no screen, on this machine's own kernel: sampled stacks, judged by stock perf.

# script RING ID PERF_OPTION...: what perf reads in that snapshot.
script() {
	zstd -qdf "$1/$(printf %08d "$2").data.zst" -o perf.data
	perf script -i perf.data "${@:3}" 2>/dev/null
}

start_threads() {
	"$PROGRAMS/threads" "$@" >ready &
	target=$!
	wait_until grep -q ready ready
}

# thread_named NAME: its tid in $target, once there is one.
thread_named() {
	wait_until has_thread "$target" "$1"
	grep -lx "$1" /proc/"$target"/task/*/comm | cut -d/ -f5
}

wait_for_each_thread() {
	local name
	for name in late worker-0 worker-1; do
		wait_for_work "$(thread_named $name)"
	done
}

test_a_command_is_traced_from_its_exec() {
	need_perf
	need_perf_events
	assert_status 3 "$AUXTOP" record -o ring "$PROGRAMS/busy" 0.2 3
	assert_matches "$stderr" '^auxtop: recording$'
	assert_contains "$stderr" 'sampling stacks with cpu-clock at'
	assert_json "$("$AUXTOP" ls --json ring)" \
		'length == 1 and (.[0] | .trigger == "exit" and .source == "cpu-clock" and .sampled)'
	assert_equal "$(script ring 1 -F comm | sort -u | xargs)" busy
	# A leaf may have no frame, and main's caller has a name only with libc's debug symbols.
	assert_matches "$(script ring 1 -F ip,sym,dso | tr -d '\n')" \
		'busy_loop \S+\s+[0-9a-f]+ (main |\S+ \(\S*/libc\.so)'
	assert_contains "$(perf buildid-list -i perf.data)" \
		"$(readelf -n "$PROGRAMS/busy" | awk '/Build ID/ { print $3 }') $PROGRAMS/busy"
	assert_equal "$(ls ring/*.sock 2>/dev/null || true)" ''
	# shellcheck disable=SC2016 # the inner shell's own pid
	assert_status 139 "$AUXTOP" record -q -o ring -- sh -c 'kill -SEGV $$'
	assert_equal "$stderr" 'auxtop: recording'
}

test_a_process_is_followed_into_new_threads() {
	need_perf
	need_perf_events
	start_threads 2
	start_recording -p "$target" -o ring
	kill -USR1 "$target"
	wait_for_each_thread
	assert_equal "$("$AUXTOP" snap ring/)" ring/00000001.data.zst
	# New events must reach the late thread too.
	"$AUXTOP" set ring rate=999 buffer=1M
	wait_for_each_thread
	stdout=$("$AUXTOP" snap ring)
	"$AUXTOP" stop ring
	wait "$recorder"
	kill -0 "$target"
	for id in 1 "$(basename "$stdout" .data.zst | sed 's/^0*//')"; do
		assert_equal "$(script ring "$id" -F comm | sort -u | grep -v threads | xargs)" 'late worker-0 worker-1'
		assert_contains "$(script ring "$id" -F ip,sym)" late_work
	done
	assert_contains "$(perf evlist -F -i perf.data)" sample_freq=999
}

# rates FILE: the period or frequency of each event but the dummy.
rates() {
	perf evlist -F -i "$1" | grep -v ^dummy | grep -o 'sample_.*' | xargs
}

test_rates_follow_perf_and_a_new_rate_leaves_periods_alone() {
	local option events=(-e mem:0x1000:w -e cpu-clock:u -e page-faults/period=1/u -e task-clock/freq=50/u)
	need_perf
	need_perf_events
	for option in -F99 -c70000 -q; do
		perf record -q "$option" "${events[@]}" -o theirs.data true
		"$AUXTOP" record -q "$option" "${events[@]}" -o "ring$option" true
		zstd -qdf "ring$option"/*.data.zst -o ours.data
		assert_equal "$(rates ours.data)" "$(rates theirs.data)" "$option"
	done
	start_recording "${events[@]}" -o ring -- sleep 100
	assert_contains "$("$AUXTOP" set ring rate=max)" " $(</proc/sys/kernel/perf_event_max_sample_rate) Hz"
	assert_contains "$("$AUXTOP" set ring rate=999Hz)" ' 999 Hz'
	assert_contains "$("$AUXTOP" set ring rate=1k)" ' 1000 Hz'
	zstd -qdf "$("$AUXTOP" snap ring)" -o ours.data
	assert_equal "$(rates ours.data)" 'sample_period=1 sample_freq=1000 sample_period=1 sample_freq=1000'
	stop_recording
	assert_status 0 "$AUXTOP" record -F 1k -e mem:0x1000:w -o sampled true
	assert_contains "$stderr" 'not every hit is recorded'
}

test_one_thread_alone() {
	local tid
	need_perf
	need_perf_events
	start_threads 2
	tid=$(thread_named worker-1)
	start_recording -t "$tid" --per-thread -o ring
	wait_until has_unsaved ring 20000
	assert_json "$("$AUXTOP" status --json ring)" --argjson tid "$tid" \
		'.buffers | length == 1 and (.[0] | .tid == $tid and .cpu == null and .name == "worker-1")'
	kill "$target"
	wait "$target" || true
	wait "$recorder"
	assert_equal "$(script ring 1 -F comm,tid | sort -u | xargs)" "worker-1 $tid"
	assert_refused 1 "no process $target" ps "$AUXTOP" record -p "$target"
}

test_the_whole_machine_knows_old_new_and_ended_processes() {
	local before
	need_perf
	need_perf_events 0
	cp "$PROGRAMS/busy" before
	cp "$PROGRAMS/busy" ended
	./before &
	before=$!
	wait_for_work $before
	start_recording -e cpu-clock:u --keep 20M -o ring
	./ended &
	wait_for_work $!
	wait_for_work $before
	kill $!
	wait $! || true
	stop_recording
	kill $before
	stdout=$(script ring 1 -G -F comm,ip,sym,dso)
	assert_matches "$stdout" "^ *before .* busy_loop \($PWD/before\)"
	assert_matches "$stdout" "^ *ended .* busy_loop \($PWD/ended\)"
	assert_contains "$(script ring 1 --show-switch-events)" PERF_RECORD_SWITCH_CPU_WIDE

	# A program that starts on one CPU, and moves to the one that is traced.
	(($(nproc) > 1)) || return 0
	start_recording -C 1 -e cpu-clock:u --keep 20M -o one
	taskset 1 ./ended &
	wait_for_work $!
	taskset -p 2 $!
	wait_for_work $!
	kill $!
	wait $! || true
	stop_recording
	assert_json "$("$AUXTOP" ls --json one)" '[.[0].buffers[].cpu] == [1]'
	assert_matches "$(script one 1 -G -F comm,ip,sym)" '^ *ended .* busy_loop'
}

test_every_sample_is_saved_once_or_counted_as_lost() {
	local list
	need_perf
	need_perf_events
	start_recording --per-thread --buffer 128K -F 1000 -o ring -- "$PROGRAMS/busy"
	wait_until status_is ring '.buffers[0].lost_bytes > 0'
	signal_snapshot
	signal_snapshot
	signal_snapshot
	stop_recording
	list=$("$AUXTOP" ls --json ring)
	assert_json "$list" 'length == 3 and all(.trigger == "signal" and .pause_ns == 0)'
	assert_json "$list" '[.[].buffers[0]] | .[0].wrapped and .[0].bytes > 125000 and
		.[0].lost_bytes == .[0].start and all(.certainty == "exact") and all(.[1:][]; .lost_bytes == 0)'
	assert_equal "$(for id in 1 2 3; do script ring $id --ns -F time; done | sort | uniq -d)" ''
}

test_full_mode_and_whole_snapshots() {
	need_perf
	need_perf_events
	# The buffer holds about two seconds, so no delay in emptying it loses a sample.
	start_recording --mode full --per-thread --buffer 128K -F 1000 -o full -- "$PROGRAMS/busy"
	wait_until test -e full/00000001.data.zst
	wait_for_work "$(target_pid full)"
	stop_recording
	assert_json "$("$AUXTOP" ls --json full)" '[.[].buffers[0]] | length >= 2 and
		all(.lost_bytes == 0) and .[0].start == 0 and .[1].start == .[0].end'
	assert_contains "$(script full 2 -F ip,sym)" busy_loop

	start_recording --whole -Se --keep-count 2 -o whole -- "$PROGRAMS/busy"
	wait_until has_unsaved whole 20000
	"$AUXTOP" snap whole
	"$AUXTOP" snap whole
	stop_recording
	assert_json "$("$AUXTOP" ls --json whole)" '[.[].id] == [2, 3] and .[1].trigger == "exit" and
		([.[1].buffers[].repeated_bytes] | add) == .[0].trace_bytes'
}

test_dwarf_stacks_reach_perf() {
	need_perf
	need_perf_events
	"$AUXTOP" record --call-graph dwarf -F 500 -o dwarf -- "$PROGRAMS/busy" 0.2
	assert_matches "$(script dwarf 1 --no-inline -F ip,sym | tr -d '\n')" 'busy_loop\s+[0-9a-f]+ main'
	# A snapshot that is too large for the ring is lost, and the exit status says so.
	assert_status 1 "$AUXTOP" record --call-graph dwarf --keep 16K -o small -- "$PROGRAMS/shares" 60
	assert_matches "$stderr" 'a snapshot with .* of trace is lost'
}

test_stopping_ends_the_command() {
	local signal child
	need_perf_events
	for signal in TERM INT HUP; do
		start_recording -o "$signal" -- sleep 600
		child=$(target_pid "$signal")
		kill "-$signal" "$recorder"
		wait "$recorder"
		has_ended "$child" || fail "CMD outlived SIG$signal"
		assert_json "$("$AUXTOP" ls --json "$signal")" 'length == 1'
	done
}

test_the_control_socket() {
	local ring
	need_perf_events
	# Longer than a socket's address can be.
	ring=$(printf 'long%.0s' {1..40})
	start_recording -o "$ring" -- sleep 600
	assert_equal "$(stat -c '%a %F' "$ring/control.sock")" '600 socket'
	assert_json "$("$AUXTOP" status --json "$ring")" --argjson pid "$recorder" '.pid == $pid and
		.mode == "snapshot" and .snapshot_size == .buffer_size and .sample_size == 0 and
		["cpu", "state", "fill", "wrapped", "laps", "certainty", "bytes_per_s", "holds_ns"] -
		(.buffers[0] | keys) == []'
	assert_matches "$("$AUXTOP" status "$ring")" '^cpu 0 +(idle|tracing) +0% +no'
	assert_status 2 "$AUXTOP" set "$ring" colour=blue
	assert_status 1 "$AUXTOP" set "$ring" sample=4K
	assert_contains "$stderr" rate=HZ
	assert_status 1 "$AUXTOP" set "$ring" mode=sample
	assert_status 1 "$AUXTOP" set "$ring" buffer=1T
	"$AUXTOP" pause "$ring"
	assert_json "$("$AUXTOP" status --json "$ring")" '.state == "paused" and .buffers[0].state == "paused"'
	"$AUXTOP" resume "$ring"
	"$AUXTOP" snap "$ring"
	assert_json "$("$AUXTOP" ls --json "$ring")" '.[0].gap_ns > 0'

	# The socket of a killed recording must not confuse a client or block a new recording.
	kill -KILL "$recorder"
	wait "$recorder" || true
	assert_refused 1 'no recording is running' 'auxtop record' "$AUXTOP" snap "$ring"
	start_recording -o "$ring" -- sleep 600
	"$AUXTOP" stop "$ring"
	[[ ! -e $ring/control.sock ]] || fail 'the socket is still there'
	wait "$recorder"
}

test_a_storm_of_requests_gives_files_or_says_why_not() {
	local i made refused askers=()
	need_perf_events
	start_recording -o ring -- "$PROGRAMS/busy"
	for i in {1..150}; do
		"$AUXTOP" snap ring >"out.$i" 2>&1 &
		askers+=($!)
	done
	wait "${askers[@]}" || true
	made=$(cat out.* | sort -u | grep -c '^ring/')
	refused=$(cat out.* | grep -c 'queue .* is full' || true)
	assert_equal $((made + refused)) 150
	assert_json "$("$AUXTOP" status --json ring)" ".saved == $made and .refused == $refused"
	assert_json "$("$AUXTOP" ls --json ring)" "length == $made"
	stop_recording
}

# While the recording is stopped the clients queue up, so that all its slots are then taken at once.
test_a_new_client_is_not_pushed_out_by_the_next() {
	need perl
	need_perf_events
	start_recording -o ring -- "$PROGRAMS/busy"
	kill -STOP "$recorder"
	# shellcheck disable=SC2016 # perl's variables
	assert_status 0 perl -MIO::Socket::UNIX -e '
		$SIG{PIPE} = "IGNORE";
		my @clients = map { IO::Socket::UNIX->new("ring/control.sock") or die } 0 .. 128;
		print { $clients[$_] } qq({"command":"status"}\n) for 0 .. 126;
		kill "CONT", $ARGV[0];
		readline $clients[$_] for 0 .. 126;
		print { $clients[127] } qq({"command":"status"}\n);
		print scalar readline $clients[127]' "$recorder"
	assert_json "$stdout" .ok
	stop_recording
}

test_bad_command_lines() {
	need_perf_events
	assert_refused 2 "no option '--bufer'" "did you mean '--buffer'" "$AUXTOP" record --bufer 1M
	assert_refused 2 "'--keep' needs a value" help "$AUXTOP" record --keep
	assert_refused 2 "'4Q' is not a size" 4M "$AUXTOP" record --buffer 4Q
	assert_refused 2 'not a list of CPUs' 0,2-5 "$AUXTOP" record -C ''
	assert_refused 2 'no event comes before' 'after the -e' "$AUXTOP" record --filter 'filter main'
	assert_refused 2 'snapshot of 2M is too large' 'size of the buffer' \
		"$AUXTOP" record --buffer 1M -S 2M -- true
	assert_refused 2 "'recrod' is neither" "auxtop record" "$AUXTOP" recrod
	assert_refused 2 'no event or PMU .a\\x1b' doctor "$AUXTOP" record -e $'a\e[2J' -- true
	assert_refused 1 "cannot run 'no-such-program'" 'its name' "$AUXTOP" record -- no-such-program
	assert_refused 1 'CPU 4000 is not in this machine' 'choose among' "$AUXTOP" record -C 4000
	assert_status 0 "$AUXTOP" record -m 100 -o rounded -- true
	assert_contains "$stderr" 'is rounded up to'
}

test_doctor_on_this_machine() {
	need_perf_events
	assert_status 0 "$AUXTOP" doctor --selftest --json
	assert_json "$stdout" --arg kernel "$(uname -r)" '.kernel == $kernel and
		(.sources[-1] | .name == "cpu-clock" and .usable and any(.selftest[]; .result == "ok"))'
	# It must find its own functions in an auxtop that a package has stripped.
	strip -o stripped "$AUXTOP"
	assert_status 0 ./stripped doctor --selftest
	assert_matches "$stdout" '^ +ok +decode +two functions'
}

# as_nobody COMMAND...: from a folder that nobody may write, with copies of the programs in it.
as_nobody() {
	need_root
	need setpriv
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip 'needs kernel.perf_event_paranoid <= 2'
	[[ -e auxtop ]] || cp "$AUXTOP" "$PROGRAMS"/{shares,forker} .
	chmod 777 . ..
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

test_a_user_records_their_own_program() {
	need_perf_events
	as_nobody true
	as_nobody ./auxtop record -o ring -- ./shares 10
	assert_json "$("$AUXTOP" ls --json ring)" '.[0].trace_bytes > 1000'

	# A child that has made itself private cannot be traced anew, which must not end the rest.
	as_nobody ./auxtop record --buffer 128K -o private -- ./forker 1 private >ready 2>record.log &
	wait_until grep -q ready ready
	as_nobody ./auxtop set private buffer=64K
	wait_until grep -q 'cannot trace 1 descendant of the target ([0-9]* forker)' record.log
	as_nobody ./auxtop stop private
}

# start_family COMMAND...: runs forker as $target, under a shell whose pid is $family.
start_family() {
	: >ready
	sh -c '"$@" >ready; :' sh "$@" &
	family=$!
	wait_until grep -q ready ready
	target=$(xargs <"/proc/$family/task/$family/children")
}

test_existing_descendants_are_traced() {
	local each
	need_perf
	need_perf_events
	# The option, the processes that are traced, and those of them that have page faults.
	for each in --all-user:5:4 --per-thread:5:4 -i:1:0; do
		IFS=: read -ra each <<<"$each"
		start_family "$PROGRAMS/forker" 3
		start_recording "${each[0]}" -e page-faults:u -c 1 -p "$family" -o "ring${each[0]}"
		"$AUXTOP" set "ring${each[0]}" buffer=1M
		status_is "ring${each[0]}" ".processes == ${each[1]} and .untraced_processes == 0"
		assert_equal "$(grep -c "also tracing 4 descendants .*$target forker" record.log)" $((each[1] > 1))
		kill -USR1 "$target"
		wait_until grep -q 'all ended' ready
		zstd -qdf "$("$AUXTOP" snap "ring${each[0]}")" -o perf.data
		stop_recording
		assert_equal "$(perf script -i perf.data -F comm,pid | sort -u | grep -c forker)" "${each[2]}"
	done
}

test_triggers_fire_on_the_descendants_that_are_traced() {
	local each
	need_perf_events
	# The option, and how many processes are traced. Each calls mmap once.
	for each in --all-user:4 --per-thread:4 -i:1; do
		start_family "$PROGRAMS/forker" 3
		start_recording "${each%:*}" -e cpu-clock:u -p "$target" -o ring \
			--probe breakpoint --trigger call:mmap
		kill -USR1 "$target"
		wait_until grep -q 'all ended' ready
		wait_until status_is ring ".triggers[0].hits == ${each#*:}"
		stop_recording
	done
}

test_auxtop_does_not_trace_itself_as_a_descendant() {
	need_perf_events
	# shellcheck disable=SC2016 # the inner shell's own pid
	sh -c '"$0" record --detach -e cpu-clock:u -p $$ -o ring -- sleep 100 2>record.log
		echo $$ >ready; exec sleep 100' "$AUXTOP" &
	wait_until test -s ready
	"$AUXTOP" set ring buffer=1M
	status_is ring '.processes == 1'
	assert_lacks "$(<record.log)" descendant
	"$AUXTOP" stop ring
}

test_descendants_that_cannot_be_traced_are_named() {
	need_perf_events
	as_nobody true
	as_nobody sh -c 'echo $$ >pid; exec ./forker 2 private' >ready &
	wait_until grep -q ready ready
	assert_status 0 as_nobody ./auxtop record --per-thread -p "$(<pid)" --duration 10ms -o denied
	assert_matches "$stderr" 'cannot trace 2 descendants of the target \([0-9]+ forker, [0-9]+ forker\).*sudo'
	assert_json "$("$AUXTOP" ls --json denied)" '.[0].buffers | length == 1'

	start_family "$PROGRAMS/forker" 100
	prlimit --nofile=200 "$AUXTOP" record --detach --per-thread --buffer 64K -p "$family" -o ring 2>record.log
	assert_matches "$(<record.log)" 'cannot trace [0-9]+ descendants .* file descriptors'
	status_is ring '.untraced_processes > 0 and .processes + .untraced_processes == 102'
	"$AUXTOP" snap ring
	"$AUXTOP" stop ring
}

test_processes_forked_during_a_resize_are_traced() {
	local size
	need_perf
	need_perf_events
	start_recording -e page-faults:u -c 1 --call-graph no -o ring -- "$PROGRAMS/forker" 300 >ready
	for size in 8M 4M 8M; do
		"$AUXTOP" set ring buffer=$size
	done
	wait_until grep -q ready ready
	"$AUXTOP" set ring buffer=4M
	kill -USR1 "$(target_pid ring)"
	wait_until grep -q 'all ended' ready
	stdout=$("$AUXTOP" snap ring)
	stop_recording
	zstd -qd "$stdout" -o last.data
	assert_equal "$(perf script -i last.data -F pid | sort -u | wc -l)" 301
}

test_dropped_records_are_never_shown_as_no_loss() {
	need_perf_events
	mkfifo go
	start_recording --mode full --buffer 16K -o ring -- \
		sh -c 'read -r _ <go; "$0" 100; touch ended' "$PROGRAMS/shares"
	kill -STOP "$recorder"
	echo >go
	wait_until test -e ended
	kill -CONT "$recorder"
	wait "$recorder"
	assert_json "$("$AUXTOP" ls --json ring)" 'any(.[].buffers[]; .certainty != "exact")'
}

test_many_programs_do_not_use_up_the_descriptors() {
	local i
	need_perf_events
	mkdir many
	for i in {1..250}; do cp "$PROGRAMS/busy" "many/$i"; done
	ulimit -n 200
	start_recording -o ring -- sh -c 'for i in many/*; do $i 0; done; touch ran; exec sleep 600'
	wait_until test -e ran
	"$AUXTOP" snap ring
	stop_recording
}
