# How much CPU time and memory an answer takes. The Intel PT is the executed trace of real programs.
#
# The guest needs a minute or more to record it. With PT_INPUTS=FOLDER it is kept there, and used
# again by the next run.
# shellcheck disable=SC2016 # the backticks are Markdown
inputs=${PT_INPUTS:-$PWD/inputs}

# "redis" is 120 MiB of Redis under load, up to the slow call that fired its trigger. "programs" is
# gzip, sort and Python in turn.
record_inputs() {
	local packages=(-p python3-minimal -p redis-server) sysroot python
	need_guest
	sysroot=$("$RIG/run-guest" -n "${packages[@]}")
	python=$(readlink "$sysroot/usr/bin/python3")
	executed_guest -m 2048 "${packages[@]}" -f "$sysroot/usr/lib/$python:/usr/local/lib/$python" \
		-b python3 -b redis-server -b redis-benchmark -b redis-cli -b gzip -b sort -b dash <<-'END'
			seq 60000 >numbers
			cat >work.py <<-'PYTHON'
				counts = {}
				for line in open("numbers").readlines()[:20000]:
				    key = "".join(sorted(line.strip()))
				    counts[key] = counts.get(key, 0) + int(line) % 7
				print(len(sorted(counts.items(), key=lambda item: item[1])))
			PYTHON
			count_executed programs auxtop record -q -e intel_pt//u --mode full --buffer 64M \
				-o /out/programs -- \
				dash -c 'gzip -k numbers; sort -r -o sorted numbers; python3 -I -S work.py'

			taskset 2 redis-server --port 0 --unixsocket redis.sock --save '' >redis.log &
			server=$!
			wait_until test -S redis.sock
			start_recording -e intel_pt//u --buffer 128M -p $server -o /out/redis \
				--trigger slow:1ms:keysCommand
			while [ "$(written)" -lt $((120 << 20)) ]; do
				taskset 1 redis-benchmark -s redis.sock -q -c 2 -P 64 -n 4000 -r 20000 \
					-t set,get,incr,hset,zadd,lpush,lpop >/dev/null
			done
			redis-cli -s redis.sock keys '*12*' >/dev/null
			WAIT_LIMIT=300 wait_until test -e /out/redis/00000001.data.zst
			stop_recording
		END
	mkdir -p "$inputs"
	mv out/programs out/programs.truth out/redis "$inputs"
}

# cpu_timed SERIES COMMAND...: adds the CPU seconds that it takes on one core. Its output goes to
# the file "output".
cpu_timed() {
	local TIMEFORMAT='%3U %3S'
	{ time taskset -c "$core" "${@:2}" >output 2>/dev/null; } 2>&1 | awk '{ print $1 + $2 }' >>"$1"
}

# browse PATH: starts the browser, and sets "browser" to its process ID.
browse() {
	screen_start 120x30 "$AUXTOP" browse "$1"
	browser=$(wait_until pgrep -P "$(screen_tmux display -p '#{pane_pid}')")
}

quit_browser() {
	screen_keys q
	screen_wait_exit 0
}

# The browser starts on the rest at once, so this includes what it did until the screen was read.
time_first_answer() {
	browse "$1"
	until screen_shows 'running .*keysCommand'; do
		[[ -d /proc/$browser ]] || fail "the browser has ended"
	done
	awk -v hz="$(getconf CLK_TCK)" '{ print ($14 + $15) / hz }' "/proc/$browser/stat" >>opening
	quit_browser
}

# measure_flow NAME WHAT: leaves the report's times in "whole", and its count in "total".
measure_flow() {
	local run
	rm -f whole bare
	for ((run = 0; run < RUNS; run++)); do
		cpu_timed whole "$AUXTOP" report "$inputs/$1" --json
		total=$(jq .total output)
		cpu_timed bare "$BUILD/bench/bare_decode" flow "$inputs/$1"
		assert_equal "$total" "$(<output)" "$1: instructions"
	done
	versus "\`report\`, $2" s whole 'a bare libipt loop' bare '<=1'
}

measure_slow_call() {
	local run
	for ((run = 0; run < RUNS; run++)); do
		cpu_timed window "$AUXTOP" report "$inputs/redis" --json --time -3ms,+0
		assert_json "$(<output)" 'any(.functions[]; .name == "keysCommand")'
		cpu_timed explain "$AUXTOP" explain "$inputs/redis"
		assert_matches "$(<output)" 'running .*keysCommand'
		time_first_answer "$inputs"/redis/00000001.data.zst
	done
	versus '`report --time -3ms,+0`, Redis' s window 'the whole report' whole '<=0.05'
	versus '`explain`, Redis' s explain 'the whole report' whole '<=0.1'
	versus 'The browser until Why answers, Redis' s opening 'the whole report' whole '<=0.1'
}

# record_recursion RING BUFFER SECONDS
record_recursion() {
	"$AUXTOP" record -q -e cpu-clock:u -g -F 20000 --buffer "$2" -o "$1" -- \
		taskset -c "$core" prlimit --cpu="$3" "$PROGRAMS/recursion" 2>/dev/null || [[ -d $1 ]]
}

measure_end() {
	local run
	record_recursion short 32M 3
	for ((run = 0; run < RUNS; run++)); do
		cpu_timed end "$BUILD/bench/bare_decode" end short
		assert_between "$(<output)" 1000 10000 rows
		cpu_timed dump "$AUXTOP" dump short
	done
	versus 'End in Packets, 32 MiB of samples' s end '`dump`' dump '<=1'
}

# The browser's peak is that after it has shown Functions, Flame, Timeline and Why.
measure_recursion() {
	local sign
	record_recursion long 256M 10
	/usr/bin/time -f %M -o peak "$AUXTOP" report long &>output
	assert_contains "$(<output)" descend
	awk '{ print $1 / 1024 }' peak >report
	alone '`report` on varied recursion' MiB report '<=190'
	browse long/00000001.data.zst
	screen_wait '\[Overview\]'
	for sign in 'shares are of' '100.0% [0-9]+ samples' 'showing .* of' '\[Memory\]' '\[Packets\]' \
		'running +descend'; do
		screen_keys Tab
		screen_wait "$sign"
	done
	awk '$1 == "VmHWM:" { print $2 / 1024 }' "/proc/$browser/status" >browsing
	quit_browser
	alone 'The browser on varied recursion' MiB browsing '<=244'
}

need tmux
need_perf_events
[[ -x /usr/bin/time ]] || skip "GNU time is not installed"
[[ -x $BUILD/bench/bare_decode ]] || skip "this build has no libipt"
core=$(($(nproc) - 1))
WAIT_LIMIT=300
[[ -d $inputs/redis ]] || record_inputs >&2
table 'Real programs'
measure_flow programs 'gzip, sort and Python'
assert_equal "$total" "$(<"$inputs/programs.truth")" "instructions that ran"
measure_flow redis Redis
measure_slow_call
measure_end
measure_recursion
