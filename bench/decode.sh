# dump and report against perf, each on a perf.data of at least 64 MiB that is in the page cache.
#
# Hardware trace is the tests' single-stepped run, encoded many times over; the sampled stacks are
# recorded here. A time is that from start to exit, with the output going nowhere. auxtop uses all
# cores and perf one. Both answers are checked in runs of their own.
#
# `perf script` takes up to minutes, so it runs only once, into the pipe that checks its answer.
# Its figure is then its time in user space alone, which is less than it would take in all.
# shellcheck source=tests/decode/lib.sh
. "$ROOT/tests/decode/lib.sh"
need_perf

# row COMMAND WHAT AIM PERF_ARG...
row() {
	local size=$(($(wc -c <trace.data) >> 20))
	((size >= 64)) || fail "$2: only $size MiB"
	versus "\`$1\`, $2, $size MiB" s ours "\`perf ${*:4}\`" theirs ">=$3"
	rm ours theirs
}

# measure_script COMMAND WHAT AIM PERF_OPTION COUNT GREP_ARG...: perf must print COUNT such lines.
measure_script() {
	local run count TIMEFORMAT=%U
	for ((run = 0; run < RUNS; run++)); do
		timed ours "$AUXTOP" "$1" trace.data
		((run == RUNS / 2)) || continue
		count=$({ time perf script "$4" -i trace.data 2>/dev/null; } 2>theirs | LC_ALL=C grep -c "${@:6}")
		assert_equal "$count" "$5" "perf's lines for $2"
	done
	row "$1" "$2" "$3" script "$4"
}

# measure_dump WHAT AIM TEXT: both list as many packets with this text.
measure_dump() {
	measure_script dump "$1" "$2" -D "$("$AUXTOP" dump trace.data | LC_ALL=C grep -cF "$3")" -F "$3"
}

# measure_report WHAT AIM: both give the hottest function the same number of samples.
measure_report() {
	local run name count
	read -r name count < <("$AUXTOP" report trace.data --json 2>/dev/null |
		jq -r 'first(.functions[] | select(.name)) | "\(.name) \(.self)"')
	assert_equal "$count" "$(perf report --stdio -i trace.data -n --no-children -g none --sort sym "${@:3}" |
		awk -v name="$name" '$NF == name && !seen++ { print $2 }')" "samples in $name"
	for ((run = 0; run < RUNS; run++)); do
		timed ours "$AUXTOP" report trace.data
		timed theirs perf report --stdio -i trace.data
	done
	row report "$1" "$2" report --stdio
}

step_x86
table 'Decoding'
encode pt
instructions=$(wc -l <truth)
branches=$(awk '$5 != "plain" && $5 != "syscall"' truth | wc -l)
encode pt rounds=3600
measure_dump PT 10 ' TIP '
assert_equal "$(reported_total trace.data)" $((3600 * instructions)) instructions
# perf also lists where the trace stops and starts, as branches to and from 0.
measure_script report 'PT flow' 5 --itrace=b $((3600 * branches)) -vF ' 0 [unknown] ([unknown])'

encode spe context rounds=170
measure_dump SPE 10 ' PC 0x'
measure_report SPE 5 --itrace=i1i

step_arm
encode etm context rounds=920
measure_dump ETM 5 I_ATOM_F1

sample_busy_seconds ring $((800000 / $(sampling_rate)))
"$AUXTOP" export ring -o trace.data
measure_report 'sampled stacks' 2
