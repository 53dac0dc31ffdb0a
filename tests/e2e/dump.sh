# auxtop dump, on the public captures. The figures are those of perf, libipt and trc_pkt_lister.
# shellcheck source=tests/decode/lib.sh
. "$ROOT/tests/decode/lib.sh"

# counts_are CAPTURE JSON: the capture has at least these kinds of packet, and as many of each.
counts_are() {
	assert_json "$("$AUXTOP" dump "$AUXTOP_CAPTURES/$1" --count --json)" --argjson want "$2" \
		'with_entries(select(.key | in($want))) == $want'
}

test_pt_counts_match_the_peers() {
	need_captures
	need_decoder libipt
	counts_are pt-full.data '{"PSB":10, "TNT":69516, "TIP":12039, "FUP":149, "TIP.PGE":10,
		"TIP.PGD":10, "MTC":2802, "PIP":441, "TSC":24, "PAD":1538, "MODE.Exec":18}'
	counts_are pt-aux-sample.data '{"PSB":1009, "PTWRITE":85915, "FUP":85915, "MTC":315039,
		"TSC":1903}'
}

test_etm_counts_match_the_peers() {
	need_captures
	need_decoder libopencsd
	counts_are etm-small.data '{"I_ASYNC":4, "I_TRACE_INFO":4, "I_TRACE_ON":2, "I_ATOM_F6":9}'
	counts_are etm-kernel-truncated.data '{"I_ASYNC":14, "I_ATOM_F3":11821, "I_ADDR_MATCH":1531,
		"I_EXCEPT_RTN":59}'
	counts_are etm-4cpu.data '{"I_ASYNC":219, "I_ATOM_F3":119053, "I_EXCEPT":1010,
		"I_OVERFLOW":53}'
	counts_are ete-trbe-raw.data '{"I_ASYNC":1, "I_TRACE_ON":2, "I_ATOM_F6":9}'
}

test_pt_packets_have_perfs_offsets_and_branches() {
	need_captures
	need_perf
	need_decoder libipt
	perf script -D -i "$AUXTOP_CAPTURES/pt-full.data" 2>/dev/null |
		sed -nE 's/^\.  ([0-9a-f]{8}):.* TNT ([TN]+) .*/\1 \2/p' >expected
	"$AUXTOP" dump "$AUXTOP_CAPTURES/pt-full.data" | awk '$(NF - 1) == "TNT" { print $1, $NF }' >got
	assert_equal "$(wc -l <got)" 69516
	cmp got expected
}

test_etm_addresses_are_perfs() {
	need_captures
	need_perf
	need_decoder libopencsd
	# perf 6.12 crashes on the capture itself, which has no index of its trace.
	"$AUXTOP" export "$AUXTOP_CAPTURES/etm-4cpu.data" --format perf -o indexed.data
	perf script -D -i indexed.data 2>/dev/null |
		sed -nE 's/.*I_ADDR_[CLS].* Addr=0x0*([0-9A-F]+).*/0x\L\1/p' | sort >expected
	"$AUXTOP" dump "$AUXTOP_CAPTURES/etm-4cpu.data" |
		sed -nE 's/.*I_ADDR_[CLS][^ ]* cpu=[0-9]+ (0x[0-9a-f]+).*/\1/p' | sort >got
	assert_equal "$(wc -l <got)" 85203
	cmp got expected
}

test_a_ring_dumps_as_its_perf_data_does() {
	need_captures
	need_decoder libipt
	"$AUXTOP" import "$AUXTOP_CAPTURES/pt-full.data" -o ring
	cmp <("$AUXTOP" dump ring) <("$AUXTOP" dump "$AUXTOP_CAPTURES/pt-full.data")
	assert_equal "$("$AUXTOP" dump ring --cpu 3 | grep '^#')" '# cpu 3: 137728 bytes'
	assert_status 1 "$AUXTOP" dump ring --cpu 1
	assert_contains "$stderr" 'choose from 0,3'
}

test_trace_without_binaries_says_what_is_missing() {
	need_captures
	need_decoder libipt
	need_decoder libopencsd
	assert_status 0 "$AUXTOP" report "$AUXTOP_CAPTURES/etm-4cpu.data" --json
	assert_json "$stdout" '.total == 0 and .gaps.overflow == 53 and .gaps.no_code > 0'
	assert_contains "$stderr" 'bionic/libc.so: the file was not found'
	assert_contains "$stderr" '--symfs DIR'
	assert_status 0 "$AUXTOP" report "$AUXTOP_CAPTURES/pt-full.data" --json
	assert_json "$stdout" '.unit == "instructions" and .gaps.no_code >= 10 and .gaps.bad == 0'
}

test_ptwrite_values_are_those_of_the_packets() {
	need_captures
	need_decoder libipt
	"$AUXTOP" dump "$AUXTOP_CAPTURES/pt-aux-sample.data" |
		awk '$(NF - 1) == "PTWRITE" { print $NF }' | sort >expected
	"$AUXTOP" export "$AUXTOP_CAPTURES/pt-aux-sample.data" --format csv -o - |
		awk -F, '$6 == "ptwrite" && $4 == 19568 { print $15 }' | sort >got
	assert_equal "$(wc -l <got)" 85915
	cmp got expected
}

test_a_closed_pipe_ends_it_quietly() {
	need_captures
	need_decoder libipt
	for pipes in default ignore; do
		env --"$pipes"-signal=PIPE "$AUXTOP" dump "$AUXTOP_CAPTURES/pt-aux-sample.data" 2>errors |
			head -1 >first || true
		assert_contains "$(<first)" '# '
		assert_equal "$(<errors)" ''
	done
}

test_bad_options_are_refused_with_a_remedy() {
	assert_status 2 "$AUXTOP" dump ring --json
	assert_contains "$stderr" 'add --count'
	assert_status 2 "$AUXTOP" report ring --lines --compare other
	assert_contains "$stderr" 'omit --lines'
	assert_status 2 "$AUXTOP" report ring --time soon
	assert_contains "$stderr" '-5ms,+1ms'
	assert_status 2 "$AUXTOP" report ring --symfs nowhere
	assert_contains "$stderr" 'nowhere is not a folder'
	assert_status 2 "$AUXTOP" export ring --format perf --time 1,2 -o out
	assert_contains "$stderr" '--time cannot be used with --format perf'
}
