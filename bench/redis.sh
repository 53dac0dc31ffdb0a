# What auxtop with no options costs the distribution's Redis, against "perf record --call-graph
# dwarf" with the same event, rate and stack size. The server and the client each have a CPU, and the
# client pipelines its requests, so that the server is the bottleneck. The aims are to be at most 5%
# slower than untraced, and no slower than the slowest of perf's own runs.
# shellcheck source=tests/stacks/lib.sh
. "$ROOT/tests/stacks/lib.sh"

need_perf
need_perf_events 1
need taskset
(($(nproc) > 1)) || skip "needs two CPUs"

# load SERIES: adds the microseconds that a request takes, which is the inverse of the throughput.
load() {
	taskset -c 1 redis-benchmark -s redis.sock --csv -n "${REQUESTS:-2000000}" -P 16 -r 100000 -t set |
		awk -F'"' '$2 == "SET" { print 1e6 / $4 }' >>"$1"
}

start_redis taskset -c 0
trap 'kill "$redis"' EXIT
load warm-up
for _ in $(seq "$RUNS"); do
	load bare
	rm -rf ring
	start_recording -p "$redis" -o ring
	read -r method rate stack < <("$AUXTOP" status --json ring |
		jq -r '"\(.call_graph) \(.frequency) \(.stack_size)"')
	load ours
	stop_recording
	[[ $method == dwarf ]] || skip "auxtop does not unwind this Redis"
	rm -f theirs.data
	perf record -q -N -e cpu-clock -F "$rate" --call-graph "dwarf,$stack" -o theirs.data -p "$redis" &
	wait_until test -s theirs.data
	load theirs
	kill -INT $!
	wait $! || true
done
assert_between "$(perf script -i theirs.data -G -F period 2>/dev/null | wc -l)" 20 1e9 "perf's samples"
assert_json "$("$AUXTOP" report --json ring 2>/dev/null)" 'any(.functions[]; .name == "aeMain")'

table "Time per request of Redis, sampled at $rate Hz with $stack bytes of stack"
versus 'SET' us ours untraced bare '<=1.05'
versus 'SET' us ours 'perf --call-graph dwarf' theirs \
	"<=$(sort -g theirs | awk -v median="$(median theirs)" 'END { printf "%.3g", $1 / median }')"
