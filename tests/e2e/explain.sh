# `auxtop explain` on this machine's own kernel: every kind of cause, and real servers.

TRIGGER=(--trigger slow:150ms:on_order -o ring)
# For jq: the first cause, and its nearest culprit.
FIRST='.stalls[0].causes[0]'
CULPRIT=$FIRST'.culprits[0]'

need_waits() {
	need_uprobes
	need_decoder libcapstone
	[[ -d /sys/kernel/tracing/events/sched ]] || skip 'tracefs is not mounted'
	chrt -f 1 true || skip 'real-time priorities are refused here'
	# A probe is hit by every process that maps its file.
	cp "$BUILD/tests/explain/stalls" .
}

need_disk() {
	[[ $(stat -f -c %T .) != @(tmpfs|ramfs) ]] || skip 'the scratch folder is not on a disk'
}

# start_stalls: starts the workload, which then takes kinds from stall. Its pid is $target.
start_stalls() {
	mkfifo kinds
	exec 3<>kinds
	./stalls <kinds >stalled 3>&- &
	target=$!
	wait_until pgrep -P $target -x pricer >/dev/null
}

# explain_after COMMAND...: sets $json and $text from the snapshot that the command causes.
explain_after() {
	local id
	id=$(("$("$AUXTOP" status --json ring | jq .saved)" + 1))
	"$@"
	wait_until status_is ring ".saved >= $id"
	json=$("$AUXTOP" explain --json --id $id ring)
	text=$("$AUXTOP" explain --id $id ring)
	assert_adds_up "$json"
}

stall() {
	echo "$1" >&3
	wait_until grep -qx "$1" stalled
	: >stalled
}

assert_adds_up() {
	assert_json "$1" '(.stalls | length > 0) and all(.stalls[];
		([.causes[].ns] | add) == .duration_ns and .duration_ns == .to_ns - .from_ns and
		[.causes[].ns] == ([.causes[].ns] | sort | reverse))'
}

# assert_cause KIND FUNCTION [SYSCALL]: that is the first cause in $json.
assert_cause() {
	assert_json "$json" --arg kind "$1" --arg name "$2" --arg call "${3:-}" "$FIRST"' |
		.kind == $kind and .function == $name and ($call == "" or .syscall == $call)'
}

# assert_culprit INDEX THREAD KIND FUNCTION
assert_culprit() {
	assert_json "$json" --arg thread "$2" --arg kind "$3" --arg name "$4" "$FIRST.culprits[$1]"' |
		.thread == $thread and .traced and .kind == $kind and .function == $name'
}

# assert_wall_time ARG...: the exports, like the browser, have all of the first cause's lock wait.
assert_wall_time() {
	local ns
	ns=$("$AUXTOP" export --format csv -o - "$@" 2>/dev/null |
		awk -F, '$6 == "switch_in" && /lookup_row/ && $13 > max { max = $13 } END { print max }')
	assert_between "$ns" "$(jq "$FIRST.ns" <<<"$json")" "$(jq '.stalls[0].duration_ns' <<<"$json")" 'the wait'
}

# On a disk whose cache is the host's memory, starting the writes can take longer than they do.
keep_only_waits() {
	json=$(jq '.stalls[0].causes |= map(select(.kind != "running"))' <<<"$json")
}

test_every_kind_of_cause_with_default_options() {
	need_waits
	start_stalls
	start_recording -p "$target,$(pgrep -P $target)" "${TRIGGER[@]}"
	assert_refused 1 'no snapshot' 'whether a trigger has fired' "$AUXTOP" explain ring

	explain_after stall running
	assert_matches "$("$AUXTOP" status ring)" '^ring 1 file, '
	assert_cause running rebuild_index
	assert_json "$json" "$FIRST"'.stack[:4] == ["rebuild_index", "on_order", "handle_orders", "main"]'
	assert_json "$json" --argjson pid $target '.stalls[0] | .id == 1 and .pid == $pid and .tid == $pid and
		.thread == "stalls" and .what == "on_order" and .arguments[0] == "4121" and
		.normal.count == 20 and .normal.median_ns <= .normal.p99_ns and .normal.p99_ns < .duration_ns'

	explain_after stall fault
	assert_cause fault touch_pages

	explain_after stall interrupt
	assert_cause interrupt publish_quotes

	explain_after stall runqueue
	assert_cause runqueue wake_hog
	assert_culprit 0 hog running crunch_numbers

	explain_after stall lock
	assert_cause lock lookup_row futex
	assert_culprit 0 janitor running compact_table
	assert_matches "$text" "^#5  on_order took [0-9]+ ms   stalls, thread $target   20[0-9-]+T"
	assert_matches "$text" '^Waited [0-9]+ ms for a lock in lookup_row, released by "janitor", which spent .* in compact_table\.$'
	assert_matches "$text" '^ +[0-9]+ ms +[0-9]+%  lock +futex in lookup_row < on_order < handle_orders < main$'
	assert_matches "$text" '^ +woken by janitor \([0-9]+\): [0-9]+ ms running in compact_table < janitor_main$'
	assert_matches "$text" '^100 normal calls: median .*, p99 .*\. None of .* waited in lookup_row\.$'

	explain_after stall chain
	assert_cause lock lookup_row futex
	assert_culprit 0 flusher lock append_log
	assert_culprit 1 archiver running compact_table
	assert_json "$json" "[$FIRST.culprits[:2][].step] == [1, 2]"

	explain_after stall peer
	assert_cause peer fetch_quote read
	assert_culprit 0 pricer running compute_quote
	assert_json "$json" "$CULPRIT.pid == $(pgrep -P $target)"

	# Whatever the timer has interrupted is not to blame.
	explain_after stall sleep
	assert_cause sleep back_off clock_nanosleep
	assert_json "$json" "$FIRST"' | .woken_by == "timer" and .culprits == []'

	explain_after stall stopped
	assert_cause stopped get_stopped
	assert_json "$json" '.stalls[0].summary | contains("which") | not'
	assert_culprit 0 pricer sleep pause_parent

	explain_after stall blocked
	assert_cause blocked await_notice rt_sigtimedwait
	assert_culprit 0 notifier sleep back_off

	# A ring reads as its problems, and a snapshot that no trigger timed is not one of them.
	"$AUXTOP" snap ring >/dev/null
	stop_recording
	json=$("$AUXTOP" explain --json ring)
	assert_json "$json" '(.stalls | length) == 10 and (.groups | length) == 9 and
		(.groups[0] | .kind == "lock" and .function == "lookup_row" and .ids == [5, 6]) and
		.groups[0].longest_ns == ([.stalls[4, 5].duration_ns] | max) and
		any(.notes[]; startswith("Left out 1 snapshot "))'
	text=$("$AUXTOP" explain ring)
	assert_matches "$text" '^10 stalls in this ring$'
	assert_matches "$text" '^ +2  lock +lookup_row +longest [0-9]+ ms \(#[56]\)$'
	assert_equal "$(grep -c '^#' <<<"$text")" 5 'stalls shown in full'
}

# As memcached is called by libevent.
test_a_library_is_not_blamed_for_a_stripped_programs_callback() {
	need_waits
	echo 'void dispatch(void (*callback)(void)) { callback(); }' | cc -shared -fPIC -xc -o libloop.so -
	cc -xc -o server - -L. -lloop -Wl,-rpath,"$PWD" <<-'C'
		#include <time.h>
		void dispatch(void (*callback)(void));
		static void on_request(void) { while (clock() < 200000) for (volatile int i = 0; i < 99999; i++); }
		int main(void) { dispatch(on_request); }
	C
	mkdir symbols
	cp server symbols
	strip server
	"$AUXTOP" record -q --trigger slow:100ms:dispatch -o ring -- ./server
	json=$("$AUXTOP" explain --json ring)
	assert_json "$json" 'first(.stalls[0].causes[] | select(.kind == "running")).function | startswith("server+0x")'
	assert_matches "$("$AUXTOP" explain ring)" '^server has functions with no name. Install its debug symbols'
	text=$("$AUXTOP" explain --symfs symbols ring)
	assert_contains "$text" 'on_request < dispatch < main'
	assert_lacks "$text" 'with no name'
}

test_a_culprit_with_the_same_name_is_told_apart() {
	need_waits
	cc -xc -pthread -o pool - <<-'C'
		#include <pthread.h>
		#include <unistd.h>
		static void *work(void *unused) { usleep(500000); return unused; }
		void request(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); }
		int main(void) { request(); }
	C
	"$AUXTOP" record -q --trigger slow:100ms:request -o ring -- ./pool
	# Without its debug symbols, glibc has no name for the function that pthread_join jumps to.
	assert_matches "$("$AUXTOP" explain ring)" \
		' (for a thread to end|on a futex) in request, woken by another "pool" \([0-9]+\)'
}

test_a_chain_through_untraced_processes_has_one_note() {
	local front back
	need_waits
	cc -xc -o client - <<-'C'
		#include <unistd.h>
		int request(char byte) { return write(4, "\n", 1) == 1 && read(5, &byte, 1) == 1; }
		int main(void) { return !request(0); }
	C
	cp "$(command -v bash)" front
	cp front back
	mkfifo to_back to_front to_client
	exec 3<>to_back 4<>to_front 5<>to_client
	chrt -f 1 ./back -c 'read -r <&3; read -rt 0.3 <&3; echo >&4; read -r <&3' &
	back=$!
	chrt -f 1 ./front -c 'read -r <&4; echo >&3; read -r <&4; echo >&5; read -r <&4' &
	front=$!
	"$AUXTOP" record -q --trigger slow:100ms:request -o ring -- ./client
	text=$("$AUXTOP" explain ring)
	assert_contains "$text" 'woken by "front", which waited for "back", which is not traced'
	assert_contains "$text" "front ($front), back ($back) are not traced."
	assert_contains "$text" "add processes $front,$back to -p, or record with -a."
}

test_a_wait_for_the_disk() {
	need_waits
	need_disk
	"$AUXTOP" record -q "${TRIGGER[@]}" -- ./stalls disk >/dev/null
	json=$("$AUXTOP" explain --json ring)
	assert_adds_up "$json"
	keep_only_waits
	# While other programs write, open and write can wait longer for the file system's journal.
	assert_cause disk commit_journal
	assert_json "$json" 'any(.stalls[0].causes[]; .kind == "disk" and .function == "commit_journal" and
		.syscall == "fdatasync" and .count > 1)'
}

test_a_throttled_cgroup() {
	need_waits
	make_cpu_cgroup
	limit_cpu_cgroup
	STALLS_FAIR=1 start_stalls
	echo $target >"$folder/cgroup.procs"
	start_recording -p $target --trigger slow:350ms:on_order -o ring
	explain_after stall throttled
	stop_recording
	assert_json "$json" "$FIRST"' | .kind == "throttled" and .culprits == []'
	assert_contains "$text" 'because its cgroup had used up its CPU quota'
}

test_a_long_wait_among_many_switches_and_an_untraced_culprit() {
	need_waits
	start_stalls
	start_recording -t $target "${TRIGGER[@]}"
	explain_after stall peer
	stop_recording
	assert_cause peer fetch_quote read
	assert_json "$json" "$CULPRIT"' | .thread == "pricer" and .traced == false and .stack == null'
	assert_contains "$text" 'woken by "pricer", which is not traced.'
	assert_contains "$text" "add process $(pgrep -P $target) to -p, or record with -a."

	# The switches overwrite the samples from the start of the wait.
	rm -r ring
	start_recording -p $target --buffer 128K "${TRIGGER[@]}"
	# The kernel drops records if other work keeps auxtop from reading them.
	chrt -f -a -p 3 "$recorder"
	explain_after stall crowd
	stop_recording
	assert_cause lock lookup_row futex
	assert_json "$json" '.stalls[0] | .causes[0].ns > 0.9 * .duration_ns'
	assert_wall_time ring
}

test_missing_data_is_unknown_and_has_a_remedy() {
	need_waits
	start_stalls
	start_recording -p $target --no-waits "${TRIGGER[@]}"
	explain_after stall lock
	stop_recording
	assert_json "$json" "$FIRST"' | .kind == "blocked" and .stack == null and .culprits == []'
	assert_contains "$text" 'Record as root, without --no-waits'

	rm -r ring
	start_recording -p $target --call-graph dwarf -F 2000 --buffer 256K "${TRIGGER[@]}"
	explain_after stall running
	stop_recording
	assert_json "$json" "$FIRST"' | .kind == "unknown" and .missing == "the data was overwritten"'
	assert_contains "$text" 'A larger --buffer reaches further back.'

	assert_refused 1 'no thread 4194399' 'auxtop report' "$AUXTOP" explain --tid 4194399 ring
	assert_refused 2 'not a time range' 'FROM,TO' "$AUXTOP" explain --time 5 ring
}

test_a_snapshot_without_a_trigger_and_a_given_interval() {
	local range
	need_waits
	start_stalls
	start_recording -p $target -o ring
	stall lock
	explain_after "$AUXTOP" snap ring >/dev/null
	stop_recording
	assert_contains "$text" 'auxtop chose the longest intervals in which a thread had work to do'
	json=$(jq ".stalls |= map(select(.tid == $target))" <<<"$json")
	assert_json "$json" '.stalls[0] | .origin == "chosen" and .what == null and .normal == null'
	assert_cause lock lookup_row futex
	assert_culprit 0 janitor running compact_table

	range=$(grep -m1 -oP "thread $target +--time \\K.*" <<<"$text")
	json=$("$AUXTOP" explain --json --tid $target --time "$range" ring)
	assert_adds_up "$json"
	assert_json "$json" '[.stalls[].origin] == ["given"]'
	assert_cause lock lookup_row futex
}

test_a_recording_by_perf_agrees_with_perf_sched() {
	local longest_ms
	need_waits
	need_perf
	# At a normal priority, perf would lose records whenever real-time tests have both CPUs.
	perf record -q -a --realtime 3 --call-graph dwarf,4096 -e sched:sched_switch -e sched:sched_waking/call-graph=fp/ \
		-e cpu-clock/freq=250/ -m 16M --no-buildid -- sh -c 'echo $$ >pid; exec ./stalls chain' >/dev/null
	json=$("$AUXTOP" explain --json --tid "$(<pid)" perf.data)
	assert_adds_up "$json"
	assert_json "$json" '.stalls[0].id == null'
	assert_cause lock lookup_row futex
	assert_culprit 0 flusher lock append_log
	assert_culprit 1 archiver running compact_table
	assert_wall_time perf.data --tid "$(<pid)" --event cpu-clock
	# Its wait time includes its scheduling delay.
	longest_ms=$(perf sched timehist -t "$(<pid)" --no-call-graph 2>/dev/null |
		awk '$3 ~ /^stalls/ && $4 - $5 > max { max = $4 - $5 } END { print max }')
	assert_between "$(jq "$FIRST.ns / 1e6 - $longest_ms" <<<"$json")" -1 1 'the difference from perf, in ms'
}

test_the_fuzzers_target_survives_any_bytes() {
	head -c 2000 "$BUILD/tests/explain/stalls" | tail -c 400 >header
	seq 100 | gzip >noise
	assert_equal "$("$BUILD/tests/fuzz/waits_replay" header noise)" 'replayed 2'
}

# ---- Real servers ----

redis() {
	redis-cli -s redis.sock "$@"
}

# find_stall FILTER: sets $json to the longest stall that passes it. Load adds other stalls.
find_stall() {
	status_is ring '.saved >= 1' || return
	json=$("$AUXTOP" explain --json ring)
	assert_adds_up "$json"
	json=$(jq -e ".stalls |= [map(select($1)) | max_by(.duration_ns)] | select(.stalls[0])" <<<"$json")
}

# redis_stall TRIGGER FUNCTION COMMAND...: records the command. $json is the stall in FUNCTION.
redis_stall() {
	rm -rf ring
	start_recording -p "$server" --trigger "$1" -o ring
	"${@:3}" >/dev/null
	wait_until find_stall "any(.causes[].stack[]?; . == \"$2\")"
	stop_recording
}

set_large_value() {
	head -c 32M /dev/zero | redis -x set large
}

is_rewritten() {
	redis info persistence | grep -q '^aof_rewrite_in_progress:0'
}

test_redis_stalls() {
	need_waits
	need_disk
	need redis-check-rdb redis-cli
	cp "$(command -v redis-check-rdb)" redis-server
	# Its children, which save for seconds, must not keep a CPU from other tests.
	chrt --reset-on-fork -f 1 ./redis-server --port 0 --unixsocket redis.sock --save '' --enable-debug-command yes \
		--disable-thp yes --rdbcompression no >redis.log &
	server=$!
	wait_until redis ping >/dev/null 2>&1

	redis config set auto-aof-rewrite-percentage 0 appendonly yes appendfsync always >/dev/null
	wait_until is_rewritten
	redis_stall syscall:2ms:fdatasync flushAppendOnlyFile set_large_value
	keep_only_waits
	assert_cause disk flushAppendOnlyFile fdatasync
	redis config set appendonly no >/dev/null

	redis debug populate 1000000 key 400 >/dev/null
	redis_stall loop:50ms keysCommand redis keys '*'
	assert_json "$json" "$FIRST"' | .kind == "running" and any(.stack[]; . == "keysCommand")'

	redis_stall loop:3ms bgsaveCommand redis bgsave
	assert_json "$json" "$FIRST"' | .kind == "running" and .syscall == "clone" and
		.function == "redisFork" and any(.stack[]; . == "bgsaveCommand")'
	redis shutdown nosave
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

sql() {
	psql -h "$PWD" -U test -d postgres -qAt "$@"
}

has_lock_waiter() {
	[[ $(sql -c 'select count(*) from pg_locks where not granted') == 1 ]]
}

test_a_postgresql_lock_wait_names_the_holder() {
	local bin holder
	need_waits
	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -1)
	need "$bin/postgres"
	cp "$bin/postgres" .
	chmod 777 . ..
	as_nobody "$bin/initdb" -D data -U test --no-sync --locale C >/dev/null
	as_nobody ./postgres -D data -k "$PWD" -h '' -c fsync=off 2>server.log &
	wait_until sql -c 'create table stock as select 1 as item, 0 as sold' 2>/dev/null
	start_recording -p "$(head -1 data/postmaster.pid)" -o ring --trigger-string 1 \
		--trigger between:300ms:usdt:postgresql:query__start..usdt:postgresql:query__done
	mkfifo commands
	exec 3<>commands
	sql <commands >holder 3>&- &
	echo 'begin; update stock set sold = 1; select pg_backend_pid();' >&3
	wait_until test -s holder
	holder=$(<holder)
	sql -c 'update stock set sold = 2' 3>&- &
	wait_until has_lock_waiter
	echo 'select pg_sleep(1.1); commit;' >&3
	wait $!
	wait_until find_stall '.argument_string.text == "update stock set sold = 2"'
	stop_recording
	kill -QUIT "$(head -1 data/postmaster.pid)"
	wait_until test ! -e data/postmaster.pid

	# PostgreSQL waits for its locks in epoll_wait, and wakes once after a second to look for deadlocks.
	assert_cause peer ProcSleep
	assert_json "$json" "$FIRST"' | any(.stack[]; . == "XactLockTableWait")'
	assert_json "$json" --argjson holder "$holder" "$CULPRIT"' | .pid == $holder and
		(.function | IN("pg_sleep", "secure_read")) and .waited_ns > 1e9'
}
