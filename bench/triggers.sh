# What each kind of trigger costs the program for a hit, and how long after it the snapshot is taken.
# It runs on this machine, with sampled stacks, and needs root.

# shellcheck source=tests/stacks/lib.sh
. "$ROOT/tests/stacks/lib.sh"

need_root
cp "$AUXTOP" "$BUILD"/tests/triggers/{hitter,goroutines} .
chmod 777 . ..

# record WHO TRIGGER ARG...
record() {
	local who=()
	[[ $1 == root ]] || who=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	rm -rf ring
	"${who[@]}" ./auxtop record -q -g -e cpu-clock:u -F 99 -o ring --trigger "$2" "${@:3}" 2>/dev/null
}

# hit_ns WHO TRIGGER OPTION...: the time of one of $program's rounds, of the kind in $round.
hit_ns() {
	local _
	for _ in 1 2 3 4 5; do
		record "$@" --warm-up 1h -- "${pin[@]}" "./$program" 20000 0 "${round[@]}"
	done | median
}

# row TITLE WHO TRIGGER OPTION...
row() {
	local cost
	cost=$(awk -v ns=$(($(hit_ns "${@:2}") - bare)) 'BEGIN { printf "%.2f", ns / 1000 }')
	record "$2" "$3" "${@:4}" -- "${pin[@]}" "./$program" 40 50000 "${round[@]}" >/dev/null
	./auxtop ls --json ring | jq -r --arg title "$1" --arg cost "$cost" '
		map(([.buffers[].to_ns | values] | max // empty) - .time_ns) | sort |
		[$title, $cost, .[length / 2 | floor] / 1000, .[length * 0.95 | floor] / 1000] | @tsv' |
		awk -F '\t' '{ printf "%-26s %10s %14.0f %11.0f\n", $1, $2, $3, $4 }'
}

# A function would get its probes only some time after taskset has run the program.
program=hitter round=() pin=()
bare=$(hit_ns root exit)
echo "Triggers on $(uname -m), Linux $(uname -r): microseconds; a bare call takes $bare ns"
printf '%-26s %10s %14s %11s\n' trigger 'per hit' 'delay median' 'delay p95'
row 'call, uprobe' root call:hit --probe uprobe
row 'call, breakpoint' nobody call:hit
row 'slow, uprobes' root slow:1ns:hit --probe uprobe
row 'slow, breakpoints' nobody slow:1ns:hit
row tracepoint root tracepoint:syscalls:sys_enter_getppid
row 'stuck, breakpoints' nobody stuck:1ns:hit
row syscall root syscall:1ns:getppid
span=between:1ns:usdt:hitter:start..usdt:hitter:done
row 'usdt, uprobe' root usdt:hitter:start --probe uprobe
row 'usdt, breakpoint' nobody usdt:hitter:start
row 'between, uprobes' root $span --probe uprobe
row 'between, breakpoints' nobody $span
row 'between, uprobes, string' root $span --probe uprobe --trigger-string 1
program=goroutines
bare=$(hit_ns root exit)
row 'slow in Go, uprobes' root slow:1ns:main.hit --probe uprobe
row 'slow in Go, breakpoints' nobody slow:1ns:main.hit
program=hitter round=(poll) pin=(taskset -c 0)
bare=$(hit_ns root exit)
row loop root loop:1ns
round=(switch)
bare=$(hit_ns root exit)
row runqueue root runqueue:1ns

# The server and its client each have a CPU, and the client pipelines its requests.
(($(nproc) > 1)) || exit 0

# load: prints the nanoseconds of Redis's CPU time that a request takes.
load() {
	local requests=${REQUESTS:-200000} before after _
	read -r before _ <"/proc/$redis/schedstat"
	taskset -c 1 redis-benchmark -s redis.sock -q -n "$requests" -P 16 -r 100000 -t set >/dev/null
	read -r after _ <"/proc/$redis/schedstat"
	echo $((after - before)) "$requests" | awk '{ print $1 / $2 }'
}

# redis_row TRIGGER AIM: short runs with and without the trigger take turns, in one recording.
redis_row() {
	local _ without
	rm -f ratios
	for _ in $(seq $((5 * RUNS))); do
		without=$(load)
		"$AUXTOP" trigger ring "$1" >/dev/null
		load | awk -v without="$without" '{ print $1 / without }' >>ratios
		"$AUXTOP" trigger --remove ring "$1"
	done
	alone "\`$1\`" times ratios "$2"
}

start_redis taskset -c 0
rm -rf ring
start_recording -p "$redis" -o ring --warm-up 1h
trap 'kill "$recorder" "$redis"' EXIT
load >/dev/null
echo
table "Redis's CPU time for a pipelined request, against the same recording without the trigger"
redis_row loop:50ms '<=1.03'
redis_row syscall:50ms -
redis_row syscall:50ms:fsync,fdatasync -
redis_row runqueue:50ms -
