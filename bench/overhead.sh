# What sampled stacks cost the traced program, against "perf record --overwrite -g" with the same
# event, rate and buffers. The time is the program's own, from its start to its end, on one CPU; it
# leaves out the recorders' setting up and saving. One program only computes. The other is two
# processes that wake each other through a pipe, which is the worst case for recording context
# switches: auxtop does so by default, and perf only with --switch-events, so both are run both ways.
# Stock perf must find samples with call chains, at the rate asked for, in what each side saved.
# The aim is to be no slower than the slowest of perf's own runs. waits.sh measures the waits.

need_perf
need_perf_events 1
need taskset zstd
export -f timed fail

# check_samples FILE HZ FUNCTION: FUNCTION must be among the callers. Switches share a buffer with
# the samples, and may leave room for only a few hundred.
check_samples() {
	assert_equal "$(perf script -i "$1" -G -F period 2>/dev/null | median)" \
		$((1000000000 / $2)) "the median period in $1"
	assert_between "$(perf script -i "$1" -F ip,sym 2>/dev/null | grep -cE " $3$")" \
		20 1e9 "samples below $3 in $1"
}

# measure WHAT HZ FUNCTION OUR_OPTION THEIR_OPTION COMMAND...: an option may be empty. Both sides get
# buffers of the size $buffer.
measure() {
	local program=(bash -c 'timed "$@"' -) command=(taskset -c 0 "${@:6}") _
	rm -f bare ours theirs
	for _ in $(seq "$RUNS"); do
		timed bare "${command[@]}"
		rm -rf ring
		"$AUXTOP" record -q --no-waits -g -e cpu-clock -F "$2" --buffer "$buffer" ${4:+"$4"} -o ring -- \
			"${program[@]}" ours "${command[@]}" 2>/dev/null
		perf record -q -N --overwrite -g -e cpu-clock -F "$2" -m "$buffer" ${5:+"$5"} \
			-o theirs.data -- "${program[@]}" theirs "${command[@]}"
	done
	zstd -qdf ring/00000001.data.zst -o ours.data
	check_samples ours.data "$2" "$3"
	check_samples theirs.data "$2" "$3"
	versus "$1, $2 Hz; untraced $(spread bare s)" s ours "perf${5:+ $5}" theirs \
		"<=$(sort -g theirs | awk -v median="$(median theirs)" 'END { printf "%.3g", $1 / median }')"
}

computing=("$PROGRAMS/shares" 200)
switching=(perf bench sched pipe -l 200000)
table 'Time of a program whose stacks are sampled'
# Once its buffer wraps, perf has lost the program's mappings and can name only kernel functions.
# This size holds ten seconds at the higher rate.
buffer=16M
measure Computing 4000 outer '' '' "${computing[@]}"
measure Computing 20000 outer '' '' "${computing[@]}"
buffer=4M
measure 'Switching, not recorded' 4000 ksys_write --no-switch-events '' "${switching[@]}"
measure 'Switching, recorded' 4000 ksys_write '' --switch-events "${switching[@]}"
measure 'Switching, both by default' 4000 ksys_write '' '' "${switching[@]}"
