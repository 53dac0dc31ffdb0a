# What recording waits costs the target, in time per request and per switch. Redis is compared with a
# recording that has --no-waits, and may be at most 3% slower. A program that only switches is
# compared with "perf record -g" of sched_switch and sched_waking, and may be no slower. Its two
# threads share one CPU, and the recorders may run on any. Each of auxtop's runs must have recorded
# waits.
# shellcheck source=tests/stacks/lib.sh
. "$ROOT/tests/stacks/lib.sh"

need_root
need_perf
need taskset
(($(nproc) > 1)) || skip "needs two CPUs"

check_waits() {
	"$AUXTOP" export --waits -o waits.data ring 2>/dev/null
	assert_between "$(perf script -i waits.data -G -F event 2>/dev/null | grep -c sched_switch)" \
		10 1e9 'recorded switches'
}

# load SERIES OPTION...: adds the microseconds that a request takes, the inverse of the throughput.
load() {
	taskset -c 1 redis-benchmark -s redis.sock --csv -r 100000 -t set "${@:2}" |
		awk -F'"' '$2 == "SET" { print 1e6 / $4 }' >>"$1"
}

# measure_redis WHAT AIM OPTION...
measure_redis() {
	local side options _
	rm -f with without
	for _ in $(seq "$RUNS"); do
		for side in without with; do
			rm -rf ring
			[[ $side == with ]] && options=() || options=(--no-waits)
			start_recording -p "$redis" -o ring "${options[@]}"
			load $side "${@:3}"
			stop_recording
		done
		check_waits
	done
	versus "$1" us with 'auxtop --no-waits' without "$2"
}

table 'The cost of recording waits'
start_redis taskset -c 0
trap 'kill "$redis"' EXIT
load warm-up -n 500000 -P 16
measure_redis 'Redis SET, 50 clients, pipelined' '<=1.03' -n "${REQUESTS:-2000000}" -P 16
measure_redis 'Redis SET, 50 clients' '<=1.03' -n $((${REQUESTS:-2000000} / 8))
measure_redis 'Redis SET, 1 client' - -n $((${REQUESTS:-2000000} / 40)) -c 1

switching=(taskset -c 0 "$PROGRAMS/switch_storm" 1 "${ROUNDS:-300000}")
for _ in $(seq "$RUNS"); do
	"${switching[@]}" >>bare
	rm -rf ring
	"$AUXTOP" record -q --no-waits -o ring -- "${switching[@]}" >>no-waits 2>/dev/null
	rm -rf ring
	"$AUXTOP" record -q -o ring -- "${switching[@]}" >>ours 2>/dev/null
	check_waits
	perf record -q -N -g -e sched:sched_switch -e sched:sched_waking -o - -- \
		sh -c '"$@" >>theirs' sh "${switching[@]}" | wc -c >bytes
	assert_between "$(<bytes)" 1000000 1e12 "perf's output"
done
versus "CPU time of a switch; untraced $(spread bare ns)" ns ours 'perf record -g' theirs '<=1'
versus 'The same' ns ours 'auxtop --no-waits' no-waits -
