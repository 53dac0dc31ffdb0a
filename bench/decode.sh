# dump and report against perf, on the tests' single-stepped run, encoded many times over.
# shellcheck source=tests/decode/lib.sh
. "$ROOT/tests/decode/lib.sh"

# timed FILE COMMAND...: adds its nanoseconds to FILE. Its output goes nowhere.
timed() {
	local start
	start=$(date +%s%N)
	"${@:2}" &>/dev/null
	echo $(($(date +%s%N) - start)) >>"$1"
}

# race WHAT COMMAND PERF_ARG...: both in turn, three times, on trace.data.
race() {
	rm -f ours theirs
	for _ in 1 2 3; do
		timed ours "$AUXTOP" "$2" trace.data
		timed theirs perf "${@:3}" -i trace.data
	done
	paste <(sort -n ours) <(sort -n theirs) | awk -v what="$2, $1" -v peer="perf ${*:3}" \
		-v size="$(wc -c <trace.data)" '{ ours[NR] = $1 / 1e9; theirs[NR] = $2 / 1e9 } END {
		printf "%-22s %4d MiB %6.2f s (%.2f-%.2f)  %-24s %6.2f s (%.2f-%.2f) %5.1fx\n", what,
			size / 2^20, ours[2], ours[1], ours[3], peer, theirs[2], theirs[1], theirs[3],
			theirs[2] / ours[2] }'
}

# same_count NAME: both list as many of these packets.
same_count() {
	assert_equal "$("$AUXTOP" dump trace.data | grep -c " $1 ")" \
		"$(perf script -D -i trace.data 2>/dev/null | grep -c "[[:space:]]$1 ")" "$1 packets"
}

total() {
	"$AUXTOP" report trace.data --json 2>/dev/null | jq .total
}

echo 'Decoding: median of three runs, with the least and the greatest'
step_x86
encode pt
once=$(wc -l <truth)
encode pt rounds=3000
assert_equal "$(total)" $((3000 * once)) instructions
same_count TIP
race PT dump script -D
race PT report script --itrace=b
encode spe context rounds=160
same_count PC
assert_equal "$(total)" "$(perf script -i trace.data --itrace=i1i -F ip | wc -l)" samples
race SPE dump script -D
race SPE report report --stdio
step_arm
encode etm context rounds=850
same_count I_ATOM_F1
race ETM dump script -D
"$AUXTOP" record -q -e cpu-clock:u -F 50000 --mode full -o ring -- "$PROGRAMS/shares" 15000
"$AUXTOP" export ring -o trace.data
assert_equal "$(total)" "$(perf script -i trace.data -G -F ip | wc -l)" samples
race 'sampled stacks' report report --stdio
