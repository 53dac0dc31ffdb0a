# The store: a snapshot to its file against zstd, and a ring with ten times the snapshots.
#
# Compression needs the public captures. All their trace is 2.8 MiB, so it is repeated to 64 MiB or
# more. At levels 1 and 3 zstd looks back 2 MiB at most, and never sees a repeat; the script checks
# that. `auxtop import` and `zstd -T1` take the same perf.data to a file. For the speed of one
# thread both are held to one CPU. Only auxtop syncs its file to disk, and that is counted.
#
# The large ring is a real recording of sampled stacks, and the small one its first tenth.

SMALL=400

# u64 NUMBER...
u64() {
	local number shift
	for number in "$@"; do
		for shift in 0 8 16 24 32 40 48 56; do
			printf '%b' "\\x$(printf %02x $((number >> shift & 255)))"
		done
	done
}

# part FILE OFFSET SIZE
part() {
	dd if="$1" bs=1M iflag=skip_bytes,count_bytes skip=$(($2)) count=$(($3)) status=none
}

# Writes ./once, the trace of all the captures, and ./trace, which repeats it.
gather_trace() {
	local capture index
	for capture in "$AUXTOP_CAPTURES"/*.data; do
		rm -rf one
		"$AUXTOP" import "$capture" -o one >/dev/null
		for index in $("$AUXTOP" ls one --json | jq '.[0].buffers[].index'); do
			"$AUXTOP" export one --format raw --index "$index" -o -
		done
	done >once 2>/dev/null
	truncate -s /8 once
	(($(wc -c <once) > 2 << 20)) || fail "the captures' trace fits in zstd's window"
	: >trace
	while (($(wc -c <trace) < 64 << 20)); do cat once >>trace; done
}

# Writes ./input.data: the records of pt-full.data, then ./trace as the buffer of CPU 1.
wrap_trace() {
	local model=$AUXTOP_CAPTURES/pt-full.data start size bytes
	read -r start size < <(od -An -tu8 -j40 -N16 "$model")
	bytes=$(wc -c <trace)
	{
		part "$model" 0 48
		u64 $((size + 48 + bytes)) 0 0 0 0 0 0
		part "$model" 104 $((start + size - 104))
		u64 $((48 << 48 | 71)) "$bytes" 0 0 $((-1 << 32 | 1)) 1
		cat trace
	} >input.data
}

# Both files give their trace back to zstd, and in ours stock perf finds it.
check_packed() {
	local at
	zstd -qdc theirs.zst | cmp - input.data
	zstd -qdf packed/00000001.data.zst -o back.data
	at=$(perf script -D --no-itrace -i back.data |
		sed -nE 's/.*(0x\w+) .0x30.: PERF_RECORD_AUXTRACE .* cpu: 1$/\1/p')
	part back.data $((at + 48)) "$(wc -c <trace)" | cmp - trace
}

compress_rows() {
	local level=$1 cpu _
	cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
	rm -f ./*.series
	for _ in $(seq "$RUNS"); do
		rm -rf packed spread theirs.zst
		sync
		timed one.series taskset -c "$cpu" "$AUXTOP" import input.data --level "$level" -o packed
		timed all.series "$AUXTOP" import input.data --level "$level" -o spread
		timed zstd.series taskset -c "$cpu" zstd -T1 "-$level" input.data -o theirs.zst
	done
	check_packed
	cmp packed/00000001.data.zst spread/00000001.data.zst
	wc -c <packed/00000001.data.zst | awk '{ print $1 / 2^20 }' >our-size.series
	wc -c <theirs.zst | awk '{ print $1 / 2^20 }' >zstd-size.series
	versus "Level $level, one thread" s one.series "\`zstd -T1\`" zstd.series '>=0.8'
	versus "Level $level, $(nproc) cores" s all.series "\`zstd -T1\`" zstd.series '>=1'
	versus "Level $level, size" MiB our-size.series "\`zstd -T1\`" zstd-size.series '<=1.05'
}

make_rings() {
	start_recording -g -e cpu-clock:u -o large --trigger every:5ms -- "$PROGRAMS/busy" 600
	until [[ -e large/$(printf %08d $((10 * SMALL + 1))).data.zst ]]; do
		kill -0 "$recorder"
		sleep 0.2
	done
	stop_recording
	"$AUXTOP" rm large "$((10 * SMALL + 1))-999999"
	cp -a large small
	"$AUXTOP" rm small "$((SMALL + 1))-999999"
	"$AUXTOP" export small --id 1 -o one.data
}

# The commands that are timed. Each takes a ring.
list() { "$AUXTOP" ls "$1" --json; }
verify() { "$AUXTOP" verify "$1"; }
report() { "$AUXTOP" report "$1" --json; }
merge() { "$AUXTOP" export "$1" -o "$1.data"; }
add() { "$AUXTOP" import one.data -o "$1" --keep-count "${count[$1]}"; }
open_to_record() {
	"$AUXTOP" record -q -g -e cpu-clock:u -o "$1" --keep-count "${count[$1]}" -- true
}

ring_row() {
	local _
	rm -f ./*.series
	for _ in $(seq "$RUNS"); do
		timed large.series "$2" large
		timed small.series "$2" small
	done
	versus "$1" s large.series "$SMALL snapshots" small.series '<=12'
}

# Stock perf must count as many samples in the export as the report does.
check_ring() {
	local samples
	assert_equal "$(list "$1" | jq length)" "${count[$1]}" "snapshots listed"
	assert_matches "$(verify "$1")" "^${count[$1]} snapshots .* 0 damaged"
	samples=$(perf script -G -F ip -i "$1.data" | wc -l)
	((samples > count[$1])) || fail "only $samples samples in $1"
	assert_equal "$(report "$1" | jq .total)" "$samples" "samples in $1"
}

need_perf
need zstd jq taskset
if [[ -d ${AUXTOP_CAPTURES:-} ]]; then
	gather_trace
	wrap_trace
	table "A snapshot of $(($(wc -c <input.data) >> 20)) MiB of real trace, to its file"
	compress_rows 3
	compress_rows 1
else
	echo "Compression is skipped: AUXTOP_CAPTURES does not name the public captures."
fi

echo
need_perf_events
declare -A count=([small]=$SMALL [large]=$((10 * SMALL)))
make_rings
table "A ring of ${count[large]} snapshots, against one of $SMALL"
ring_row "\`ls --json\`" list
ring_row "\`verify\`" verify
ring_row "\`export\`" merge
ring_row "\`report\`" report
check_ring small
check_ring large
ring_row "\`import\` of one more, with eviction" add
ring_row "\`record\`: open the ring, save one, evict one" open_to_record
for ring in small large; do
	assert_json "$(list $ring)" "length == ${count[$ring]} and .[0].id == 2 * $RUNS + 1"
done
