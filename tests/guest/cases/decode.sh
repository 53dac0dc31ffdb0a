# What is recorded on one machine can be read on it, and on one of another architecture.

guests test_stacks_unwind_there_and_here arm64/6.1
test_stacks_unwind_there_and_here() {
	guest <<-'END'
		auxtop record -q -e cpu-clock:u -F 200 --call-graph dwarf -o /out/ring -- shares 12
		auxtop export /out/ring --format folded -o /out/there
		auxtop record -q -e cpu-clock:u -F 100 --call-graph dwarf,16K -o signal -- mixed signal
		auxtop export signal --format folded -o /out/signal
	END
	"$AUXTOP" export out/ring --format folded -o here
	assert_matches "$(<here)" '^shares;_start;.*;main;outer;seventy [0-9]+$'
	assert_matches "$(<here)" '^shares;_start;.*;main;outer;inner;twenty [0-9]+$'
	assert_equal "$(grep -c ';seventy ' here)" 1
	cmp here out/there
	assert_matches "$(<out/signal)" '^mixed;_start;.*;main;run;raise;.*;handle;spin [0-9]+$'
}

# listed_by_perf FILE NAME: how many such packets. A wrap can cut PT between a PSB and its TSC, and
# perf guesses at what precedes the first PSB, where auxtop says UNSYNCED.
listed_by_perf() {
	perf script -D -i "$1" 2>/dev/null | awk -v packet=" $2 0x" '
		/Processor Trace data/ { unsynced = 1 }
		/ PSB$/ { unsynced = 0 }
		!unsynced && index($0, packet) { count++ }
		END { print count + 0 }'
}

# The model's trace is synthetic, but its packets are valid, so perf and auxtop must list as many.
test_recorded_trace_has_the_packets_that_perf_lists() {
	need_perf
	guest <<-'END'
		for mode in pt spe; do
			fakeaux mode=$mode
			start_recording -e "$(event_for $mode)" -a --buffer 64K -o /out/$mode
			wait-written 100000
			stop_recording
		done
	END
	for pair in pt:TSC spe:PC; do
		ring=out/${pair%:*} name=${pair#*:}
		"$AUXTOP" export "$ring" -o perf.data
		count=$("$AUXTOP" dump "$ring" --count --json | jq ".$name")
		assert_between "$count" 1 1000000 "$pair"
		assert_equal "$count" "$(listed_by_perf perf.data "$name")" "$pair"
		assert_json "$("$AUXTOP" report "$ring" --json)" '.gaps.bad == 0'
	done
}
