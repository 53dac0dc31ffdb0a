# What the tests of decoding share.

DECODE_TESTS=$BUILD/tests/decode

# step_x86, step_arm: single-step the subject, leaving "steps" and "maps".
step_x86() {
	[[ -x $DECODE_TESTS/encode ]] || skip "the encoder needs an x86-64 host with libipt"
	"$DECODE_TESTS/stepper" "$DECODE_TESTS/host/subject" >steps || {
		(($? == 77)) && skip "ptrace is refused here"
		fail "the subject could not be stepped"
	}
}

step_arm() {
	need qemu-aarch64
	[[ -x $DECODE_TESTS/arm64/subject ]] || skip "needs aarch64-linux-gnu-g++: make ci-packages"
	# QEMU 8.1 renamed the option for this. Each version ignores the other's variable.
	QEMU_SINGLESTEP=1 QEMU_ONE_INSN_PER_TB=1 qemu-aarch64 -L /usr/aarch64-linux-gnu \
		-d nochain,exec -D log "$DECODE_TESTS/arm64/subject"
	awk -F '[ :/]' '$1 == "Trace" { print $2, $6 }' log >steps
}

# encode FORMAT [WORD...]: writes trace.data and truth; encode.c explains both.
encode() {
	"$DECODE_TESTS/encode" "$1" trace.data "${@:2}" <steps >truth
}

# assert_libipt_agrees PATH PERCENT: the cache of blocks decodes at least so much of the PT, and
# libipt alone finds the same flow.
assert_libipt_agrees() {
	local counts
	counts=$("$DECODE_TESTS/compare_pt" "$1")
	assert_between "${counts#* }" "$2" 100 "$1: percentage that did not need libipt"
}

# The rate that sample_stacks asks for: a high one, if the kernel allows it.
sampling_rate() {
	awk '{ print $1 < 50000 ? $1 : 50000 }' /proc/sys/kernel/perf_event_max_sample_rate
}

# sample_stacks RING COMMAND...: records all of it, whatever its status.
sample_stacks() {
	need_perf_events
	"$AUXTOP" record -q -e cpu-clock:u -F "$(sampling_rate)" --mode full -o "$1" -- "${@:2}" \
		2>/dev/null || [[ -d $1 ]]
}

# sample_busy_seconds RING SECONDS: so much time on the CPU gives as many samples on any machine.
sample_busy_seconds() {
	sample_stacks "$1" prlimit --cpu="$2" "$PROGRAMS/shares" 2000000000
}

# reported_total PATH
reported_total() {
	"$AUXTOP" report "$1" --json 2>/dev/null | jq .total
}

# assert_spans_nest FILE: on each of Perfetto's tracks, a span lies within those that it overlaps.
# Times are cut to nanoseconds as Perfetto's importer cuts them.
assert_spans_nest() {
	jq -r '.traceEvents[] | select(.ph == "X") | [.tid, .ts * 1000, .dur * 1000] |
		map(floor) | .[2] += .[1] | @tsv' "$1" | sort -k1,1n -k2,2g -k3,3gr | awk '
		$1 != tid { tid = $1; depth = 0 }
		{ while (depth && ends[depth] <= $2) depth-- }
		depth && $3 > ends[depth] { print; exit 1 }
		{ ends[++depth] = $3 }
		END { if (NR < 3) exit 1 }' || fail "the spans do not nest"
}
