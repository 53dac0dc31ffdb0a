# perf.data in and out. Stock perf must see the same in what comes out as in what went in.

FUZZ=$BUILD/tests/fuzz

# script PERF_DATA: what perf makes of it. Records of one time may come in either order.
script() {
	perf script --ns --show-task-events --show-mmap-events -i "$1" | sort
}

# same_through_a_ring INPUT [ORACLE]
same_through_a_ring() {
	rm -rf ring
	"$AUXTOP" import "$1" -o ring
	zstd -qdf ring/00000001.data.zst -o back.data
	script "${2:-$1}" >expected
	[[ $(wc -l <expected) -gt 10 ]] || fail "perf sees next to nothing in $1"
	diff expected <(script back.data)
}

perf_record() {
	need_perf
	need_perf_events
	perf record -q --no-bpf-event -e cpu-clock:u "$@" "$PROGRAMS/shares" 20
}

make_seeds() {
	mkdir perf_data snapshot
	"$FUZZ/make_seeds"
}

test_import_reads_what_perf_writes() {
	perf_record -g -o plain.data
	same_through_a_ring plain.data
	assert_json "$("$AUXTOP" ls ring --json)" \
		'.[0] | .trigger == "import" and .source == "cpu-clock" and .sampled and .trace_bytes > 0'
	assert_contains "$(grep -rlF seventy ring/auxtop-binaries)" /elf
	perf script -F time -G -i back.data | sort -nc
	perf_record -z --call-graph dwarf,512 -F 500 -o compressed.data
	same_through_a_ring compressed.data
	perf_record -B -N --threads -o folder.data
	same_through_a_ring folder.data
	perf_record -o - >pipe.data
	same_through_a_ring - pipe.data < <(cat pipe.data)
	assert_contains "$(perf evlist -i back.data)" cpu-clock:u
}

test_import_reads_other_machines_files() {
	local form
	need_perf
	make_seeds
	for form in little-32 big-64 big-32; do
		perf script --ns -F comm,pid,tid,cpu,time,period,ip,dso -i "perf_data/$form" >expected
		assert_equal "$(grep -c 'gateway  *4121/4122  *\[003\]' expected)" 12 "samples in $form"
		"$AUXTOP" export "perf_data/$form" -o back.data
		diff expected <(perf script --ns -F comm,pid,tid,cpu,time,period,ip,dso -i back.data)
		assert_contains "$(perf report --header-only -i back.data)" "hostname : elsewhere"
	done
}

has_grown() {
	(($(stat -c %s "$1" 2>/dev/null || echo 0) > $2))
}

test_import_saves_what_a_killed_perf_left() {
	need_perf
	need_perf_events
	perf record -q --no-bpf-event -m 4 -e cpu-clock:u -o killed.data "$PROGRAMS/busy" 20 &
	wait_until has_grown killed.data 40000
	kill -KILL $!
	wait $! || true
	assert_status 0 "$AUXTOP" import killed.data -o ring
	assert_contains "$stderr" "perf did not finish it"
	"$AUXTOP" export ring -o back.data
	assert_between "$(perf script -i back.data | grep -c busy_loop)" 500 100000 samples
	assert_status 1 "$AUXTOP" verify killed.data
}

test_import_says_what_a_wrong_file_is() {
	local file
	make_seeds
	: >empty
	echo "some text" >text
	zstd -q perf_data/plain -o packed
	head -c 50 perf_data/plain >header
	head -c 150 perf_data/plain >events
	cp "$PROGRAMS/busy" program
	for file in "empty:is empty" "text:neither a snapshot file nor a perf.data" "packed:zstd -d" \
		"header:truncated in its header" "events:truncated or damaged" "program:an ELF file" \
		"missing:No such file" "/dev/null:is a device" ".:has no snapshot"; do
		assert_status 1 "$AUXTOP" import "${file%%:*}" -o ring
		assert_contains "$stderr" "${file#*:}"
		assert_contains "$stderr" remedy:
		[[ ! -e ring ]]
	done
}

# packets DUMP: perf's list, without the offsets, which depend on how the trace is cut.
packets() {
	LC_ALL=C awk '/^\.  [0-9a-f]+: / && index($2, ":") == 9 || /Idx:/ { sub(/^[^:]*:([0-9]+;)?/, ""); print }' "$1" |
		LC_ALL=C sort
}

# part FILE OFFSET SIZE
part() {
	dd if="$1" bs=64K iflag=skip_bytes,count_bytes skip=$(($2)) count=$(($3)) status=none
}

# payloads PERF_DATA CPU: the bytes that follow its AUXTRACE records, where perf says they are.
payloads() {
	local at size
	grep -F 'AUXTRACE size' original.dump |
		sed -nE "s/.* (0x\w+) .0x30.: PERF_RECORD_AUXTRACE size: (\w+) .* cpu: $2$/\1 \2/p" |
		while read -r at size; do part "$1" $((at + 48)) "$size"; done
}

# check_capture NAME CPU:BYTES...
check_capture() {
	local original=$AUXTOP_CAPTURES/$1.data buffer
	"$AUXTOP" import "$original" -o "$1"
	# perf 6.12 crashes on CoreSight trace without an index, as simpleperf writes it. Then it only
	# says where the trace is, and the packets are checked by their counts.
	perf script -D -i "$original" >original.dump ||
		perf script -D --no-itrace -i "$original" >original.dump
	for buffer in "${@:2}"; do
		"$AUXTOP" export "$1" --format raw --cpu "${buffer%:*}" -o raw
		assert_equal "$(stat -c %s raw)" "${buffer#*:}" "bytes of $1 on CPU ${buffer%:*}"
		cmp raw <(payloads "$original" "${buffer%:*}")
	done
	"$AUXTOP" export "$1" --format perf -o back.data
	perf script -D -i back.data >back.dump
	packets original.dump >expected
	[[ ! -s expected ]] || cmp expected <(packets back.dump)
}

test_public_captures_come_back_as_they_were() {
	need_captures
	need_perf
	check_capture pt-full 0:12240 3:137728
	assert_equal "$(grep -c ' TNT ' expected)" 69516 "TNT packets"
	diff <(script "$AUXTOP_CAPTURES/pt-full.data") <(script back.data)
	assert_status 2 "$AUXTOP" export pt-full --format raw -o raw
	assert_contains "$stderr" "--cpu 0 (12K), --cpu 3 (135K)"
	assert_status 1 "$AUXTOP" export pt-full --format raw --cpu 1 -o raw
	check_capture etm-small 7:384
	check_capture etm-kernel-truncated 0:16368 6:22832
	check_capture etm-4cpu 0:628192 2:7248 3:160 4:28304
	assert_equal "$(grep -c I_ATOM_F3 back.dump)" 119053 "I_ATOM_F3 packets"
	check_capture ete-trbe-raw 0:80
	assert_equal "$(grep -c I_ATOM_F6 back.dump)" 9 "I_ATOM_F6 packets"

	check_capture pt-aux-sample
	grep -q PTWRITE expected
	"$AUXTOP" export pt-aux-sample --format raw -o raw
	assert_equal "$(stat -c %s raw)" 2064384 "bytes in samples"
	# A sample's trace is the last 8 KiB of its record.
	grep -F PERF_RECORD_SAMPLE original.dump | sed -E 's/.*(0x\w+) .(0x\w+).: PERF.*/\1 \2/' |
		while read -r at size; do
			part "$AUXTOP_CAPTURES/pt-aux-sample.data" $((at + size - 8192)) 8192
		done | cmp raw -
}

test_fuzzers_seeds_do_no_harm() {
	make_seeds
	assert_matches "$("$FUZZ/perf_data_replay" perf_data/*)" '^replayed [1-9][0-9]$'
	assert_matches "$("$FUZZ/snapshot_replay" snapshot/*)" '^replayed [1-9][0-9]$'
}
