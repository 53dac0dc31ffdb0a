# --call-graph auto, the unwinding of mixed stacks, and the check of stacks during a recording.
# shellcheck source=tests/stacks/lib.sh
. "$ROOT/tests/stacks/lib.sh"

need_x86() {
	[[ $(uname -m) == x86_64 ]] || skip "only x86-64 leaves frame pointers out"
}

# build SOURCE NAME [FLAG...]: with no frame pointers, unless a flag says otherwise.
build() {
	gcc -O2 -D_GNU_SOURCE -fomit-frame-pointer -pthread -o "$2" "$ROOT/tests/$1" "${@:3}"
}

# record ARG...: samples into a new ./ring.
record() {
	rm -rf ring
	"$AUXTOP" record -q -e cpu-clock:u -o ring "$@" >/dev/null
}

# share PATTERN [AMONG]: the percentage of the stacks in ./ring that match, among those that match.
share() {
	"$AUXTOP" export --format folded -o - ring 2>notes | awk -v pattern="$1" -v among="${2:-.}" '
		$0 ~ among { all += $NF; if ($0 ~ pattern) matching += $NF }
		END { print all ? 100 * matching / all : "none" }'
}

# chosen ARG...: prints the status of a recording with those options.
chosen() {
	start_recording -e cpu-clock:u -o chosen "$@" >/dev/null
	"$AUXTOP" status --json chosen
	stop_recording
	rm -rf chosen
}

test_redis_has_whole_stacks_with_no_options() {
	need_perf_events
	need_x86
	start_redis env
	redis-benchmark -s redis.sock -l -q -P 8 -t set,get,lpush,lrange_100,zadd >/dev/null &
	start_recording -p "$redis" -o ring
	status_is ring .sampled || skip "trace hardware is the default here"
	wait_until status_is ring '.stacks_checked > 0'
	assert_json "$("$AUXTOP" status --json ring)" '.stacks_broken <= .stacks_checked / 20'
	wait_until has_unsaved ring 4000000
	stop_recording
	assert_between "$(share '^[^;]*;_start;.*;main;aeMain[; ]' '^redis-server;')" 95 100
}

test_auto_follows_the_binaries_and_the_options() {
	local status
	need_perf_events
	need_x86
	build programs/busy.c bare
	./bare 600 >/dev/null &
	status=$(chosen -p $!)
	assert_json "$status" '.call_graph == "dwarf" and .stack_size == 16384 and
		.call_graph_reason == "bare has no frame pointers" and .frequency >= 99 and
		.frequency * (.stack_size + 512) < .buffer_size'
	assert_json "$(chosen -t $!)" '.call_graph == "dwarf"'
	assert_json "$(chosen -p $! -g)" '[.call_graph, .call_graph_reason, .frequency] == ["fp", null, 4000]'
	assert_json "$(chosen -p $! --call-graph dwarf --buffer 1M)" '.stack_size == 8192 and .frequency == 4000'
	assert_json "$(chosen -p $! --call-graph auto,4K --buffer 1M)" '.stack_size == 4096 and .frequency == 149'
	assert_json "$(chosen -p $! --buffer 2M)" '[.stack_size, .frequency, .buffer_size] == [8192, 149, 2097152]'
	assert_json "$(chosen -p $! -F 100)" '[.stack_size, .frequency] == [16384, 100]'
	assert_json "$(chosen -p $! --buffer 64K)" '.call_graph == "fp" and .buffer_size == 65536 and
		(.call_graph_reason | test("would not hold a second"))'
	kill $!
	assert_json "$(chosen -- ./bare 600)" '.call_graph_reason == "bare has no frame pointers"'
	echo 'void _start(void) { for (;;) { } }' >kept.c
	gcc -O1 -fno-omit-frame-pointer -static -nostdlib -o kept kept.c
	assert_json "$(chosen -- ./kept)" '[.call_graph, .frequency] == ["fp", 4000]'
}

test_the_reason_names_the_program() {
	need_perf_events
	need_x86
	echo 'int spare(int (*call)(void)) { return call() + call(); }' >spare.c
	gcc -O2 -fomit-frame-pointer -shared -nostdlib -o libspare.so spare.c
	build programs/busy.c framed -O0 -fno-omit-frame-pointer -Wl,--no-as-needed "$PWD/libspare.so" -lm
	./framed 600 >/dev/null &
	wait_for_work $!
	local reason='.call_graph_reason == "framed uses libc.so.6, which has no frame pointers"'
	assert_json "$(chosen -p $!)" "$reason"
	assert_json "$(chosen -- ./framed 600)" "$reason"
}

test_a_leaf_has_its_caller_when_auto_chooses_frame_pointers() {
	need_perf_events
	need_perf
	cat >kept.c <<-'C'
		volatile long sink;
		__attribute__((noinline)) void leaf(void) { for (int i = 0; i < 1000000; i++) sink++; }
		__attribute__((noinline)) void middle(void) { leaf(); sink++; }
		void _start(void) { for (;;) middle(); }
	C
	gcc -O1 -fno-omit-frame-pointer -momit-leaf-frame-pointer -static -nostdlib -o kept kept.c
	start_recording -e cpu-clock:u -o ring -- ./kept
	status_is ring '[.call_graph, .stack_size] == ["fp", null]'
	wait_until has_unsaved ring 20000
	stop_recording
	assert_between "$(share ';_start;middle;leaf ' ';leaf ')" 100 100
	"$AUXTOP" export ring -o perf.data
	assert_contains "$(perf script -F ip,sym)" _start
}

test_set_warns_if_the_buffer_will_hold_less_than_a_second() {
	need_perf_events
	start_recording -e cpu-clock:u --call-graph dwarf,16K -F 99 --buffer 4M -o ring -- sleep 600
	assert_status 0 "$AUXTOP" set ring rate=199
	assert_equal "$stderr" ''
	assert_status 0 "$AUXTOP" set ring rate=999
	assert_matches "$stderr" 'warning: .* only about 2[0-9][0-9] ms .* buffer=32M'
	assert_contains "$(<record.log)" 'buffer=32M'
	assert_status 0 "$AUXTOP" set ring rate=199 buffer=1M
	assert_contains "$stderr" 'buffer=4M'
	assert_status 0 "$AUXTOP" set ring rate=999 mode=full
	assert_equal "$stderr" ''
}

test_auto_fits_an_unprivileged_users_locked_memory() {
	need_root
	need_x86
	need setpriv prlimit
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs kernel.perf_event_paranoid = 2"
	build programs/busy.c bare
	cp "$AUXTOP" auxtop
	chmod 777 . ..
	prlimit --memlock=4194304 setpriv --reuid 54017 --regid 54017 --clear-groups \
		./auxtop record -e cpu-clock -o ring -- ./bare 600 >/dev/null 2>record.log &
	wait_until grep -q '^auxtop: recording' record.log
	assert_json "$("$AUXTOP" status --json ring)" '.call_graph == "dwarf" and
		.locked_bytes <= .locked_limit and .frequency * (.stack_size + 512) < .buffer_size'
}

test_stacks_cross_jit_code_signal_frames_and_the_vdso() {
	need_perf_events
	build programs/mixed.c mixed
	build programs/jit.c jit
	record --call-graph dwarf -F 400 -- ./mixed jit
	assert_between "$(share ';_start;.*;main;run;[^;]*;spin ' ';spin ')" 100 100 "below JIT code"
	record --call-graph dwarf -F 400 -- ./mixed signal
	assert_between "$(share ';_start;.*;main;run;.*raise;.*;handle;spin ' ';spin ')" 100 100 "in a handler"
	record --call-graph dwarf -F 400 -- ./mixed vdso
	assert_between "$(share ';_start;.*;main;run;read_clock;' 'clock_gettime')" 100 100 "in the vdso"
	rm -rf ring
	"$AUXTOP" record -q -e cpu-clock:u -o ring --call-graph dwarf -F 400 -- ./jit >map
	xargs rm <map
	assert_between "$(share ';_start;.*;main;[^;]*spin' 'spin')" 100 100 "in frameless JIT code"
}

test_stacks_cross_the_trampolines_of_python() {
	need_perf_events
	need_x86
	build programs/mixed.c mixed
	"$AUXTOP" record -q -e cpu-clock:u -o ring --call-graph dwarf -F 400 -- ./mixed python >map
	xargs rm <map
	assert_between "$(share ';_start;.*;main;run;py::f:a.py;spin ' ';spin ')" 100 100
}

test_go_has_whole_stacks() {
	local flags
	need_perf_events
	need go
	export GOCACHE=$BUILD/go-cache
	for flags in '-s -w' ''; do
		go build -ldflags="$flags" -o leaves "$ROOT/tests/stacks/leaves.go"
		record -- ./leaves
		assert_between "$(share ';runtime.main;main.main;main.work;main.leaf ' ';main.leaf ')" 100 100
		assert_equal "$(share 'main.work;main.work|main.main;main.main')" 0 'repeated frames'
	done
	assert_between "$(share ';runtime.main;main.main;' ';(main.leaf|time.now)[; ]')" 95 100
	record --call-graph dwarf -F 400 -- ./leaves
	assert_between "$(share ';runtime.main;main.main;main.work;main.leaf ' ';main.leaf ')" 100 100
}

test_status_and_screen_tell_of_broken_and_unnamed_stacks() {
	need_perf_events
	need_x86
	build programs/shares.c stripped -s
	start_recording -e cpu-clock:u -g -o ring -- ./stripped 1000000
	wait_until grep -q 'of stacks are broken; record with --call-graph dwarf' record.log
	assert_matches "$("$AUXTOP" status ring)" '^call graph: fp$'
	assert_matches "$("$AUXTOP" status ring)" 'unnamed; install debug symbols for stripped$'
	screen_start 120x24 "$AUXTOP" attach ring
	screen_wait 'stacks fp'
	screen_wait 'of stacks are broken; record with --call-graph dwarf'
	stop_recording
	assert_json "$("$AUXTOP" ls --json ring)" '[.. | .lost_bytes? // 0] | add == 0'
	start_recording -e cpu-clock:u --call-graph auto,16 -o deep -- ./stripped 1000000
	wait_until status_is deep '.stacks_advice // "" | test("too deep; record with --call-graph auto,")'
}
