# auxtop report and the exports that decode, on stacks sampled on this machine.
# shellcheck source=tests/decode/lib.sh
. "$ROOT/tests/decode/lib.sh"

# record RING [OPTION...] -- COMMAND...
record() {
	need_perf_events
	"$AUXTOP" record -q -e cpu-clock:u -F 2000 --mode full -o "$@"
}

# build NAME [FLAG...]: the program that spends 70, 20 and 10 percent.
build() {
	gcc -g -o "$1" "$ROOT/tests/programs/shares.c" "${@:2}"
}

report() {
	"$AUXTOP" report --json "$@" 2>notes
}

folded() {
	"$AUXTOP" export --format folded -o - "$@" 2>notes
}

# By name, since chance can put the two smaller ones in either order.
shares() {
	report "$@" | jq -r '.functions[] | select(.name // "" | test("^(seventy|twenty|ten)$")) |
		"\(.name) \(.self)"' | sort
}

test_counts_are_perfs_even_without_the_program() {
	need_perf
	cp "$PROGRAMS/shares" .
	record ring -- ./shares 150
	"$AUXTOP" export ring -o perf.data
	perf report -i perf.data --stdio -n --no-children -g none --sort sym |
		awk '$NF ~ /^(seventy|twenty|ten)$/ { print $NF, $2 }' | sort >expected
	assert_equal "$(cut -d' ' -f1 expected | xargs)" 'seventy ten twenty'
	assert_equal "$(shares ring)" "$(<expected)"
	assert_equal "$(shares perf.data)" "$(<expected)"
	assert_json "$(report ring)" '.unit == "samples" and .threads[0].name == "shares" and
		.total as $all | ([.functions[].self] | add) == $all and
		(.functions[] | select(.name == "main") | .total > 0.9 * $all)'

	# The ring has its own copy. A perf.data has only the build ID.
	mkdir -p "root$PWD"
	mv shares "root$PWD"
	assert_equal "$(shares ring)" "$(<expected)"
	assert_equal "$(shares perf.data)" ''
	assert_contains "$(<notes)" "$PWD/shares: the file was not found"
	assert_json "$(report perf.data)" --arg path "$PWD/shares" \
		'.functions[0] | .name == null and .object == $path'
	assert_equal "$(shares perf.data --symfs root)" "$(<expected)"
	build shares -O0
	assert_equal "$(shares perf.data)" ''
	assert_contains "$(<notes)" 'the file that was found is from a different build'
}

test_dwarf_finds_callers_without_frame_pointers() {
	[[ $(uname -m) == x86_64 ]] || skip "only x86-64 leaves frame pointers out"
	build shares -O2 -fomit-frame-pointer
	record broken -g -- ./shares 60
	report broken >/dev/null
	assert_contains "$(<notes)" 'record with --call-graph dwarf'
	record ring --call-graph dwarf -- ./shares 60
	assert_equal "$(folded ring | sed -nE 's/.*;(main;.*(seventy|twenty|ten)) [0-9]+$/\1/p' | sort)" \
		'main;outer;inner;ten
main;outer;inner;twenty
main;outer;seventy'
	assert_equal "$(folded ring | grep -E ';(seventy|twenty|ten) ' | grep -vc '^shares;_start;')" 0
	assert_lacks "$(<notes)" dwarf
}

test_separate_debug_info_gives_names_lines_and_inlined_frames() {
	build shares -O1 -fno-omit-frame-pointer
	mkdir built
	cp shares built
	objcopy --only-keep-debug shares shares.debug
	objcopy --strip-all --add-gnu-debuglink=shares.debug shares
	record ring -- ./shares 40
	line=$(grep -n 'sink += i' "$ROOT/tests/programs/shares.c" | cut -d: -f1)
	assert_json "$(report ring --lines)" --argjson line "$line" '.lines[0] |
		.function == "seventy" and (.file | endswith("shares.c")) and ($line - .line | . == 0 or . == 1)'
	assert_matches "$(folded ring --inline)" ';seventy;spin \(inlined\) [0-9]+$'
	build other -O0
	objcopy --only-keep-debug other shares.debug
	# The ring has kept the symbols, so use a file that has not.
	"$AUXTOP" export ring -o perf.data
	assert_equal "$(shares perf.data)" ''
	assert_equal "$(shares perf.data --symfs built | cut -d' ' -f1 | xargs)" 'seventy ten twenty'
}

test_varied_recursion_has_its_rare_paths_merged() {
	sample_stacks ring prlimit --cpu=$((1 + 12000 / $(sampling_rate))) "$PROGRAMS/recursion"
	assert_json "$("$AUXTOP" report ring --json 2>notes)" '.total as $all |
		any(.functions[]; .name == "[rare paths]") and
		any(.functions[]; .name == "descend" and .total > 0.9 * $all and .total <= $all)'
	assert_contains "$(<notes)" 'too many call paths'
	assert_lacks "$("$AUXTOP" export ring --format folded -o - 2>/dev/null | grep -m1 -F 'rare' || true)" rare
	assert_json "$("$AUXTOP" explain ring --json)" '
		any(.notes[]; test("too many call paths")) and
		any(.stalls[].causes[]; .kind == "running" and .stack[:2] == ["descend", "main"])'
}

test_compare_tells_slower_faster_new_and_gone() {
	local grown changes='[.functions[] | select(.name) | {(.name): .}] | add'
	self_of() { shares "$2" | sed -n "s/^$1 //p"; }
	# A shared core can be twice as fast in one run as in the next, so "twenty" gets six times the work.
	record calm -- "$PROGRAMS/shares" 30
	record slow -- "$PROGRAMS/shares" 60 slow
	grown=$(($(self_of twenty slow) - $(self_of twenty calm)))
	assert_json "$(report calm --compare slow)" --argjson grown $grown "$changes"' |
		.stall.change == "new" and .ten.change == "gone" and .twenty.change == "slower" and
		.twenty.delta == $grown'
	assert_json "$(report calm --compare slow)" '[.functions[].delta | -fabs] | . == sort'
	assert_json "$(report slow --compare calm)" "$changes"' | .twenty.change == "faster"'
	assert_matches "$("$AUXTOP" report calm --compare slow --unit time)" '^new +\+[0-9.]+ m?s .* stall '
	assert_contains "$("$AUXTOP" report calm --compare calm)" 'nothing has changed'
}

test_shares_of_a_bursty_event_are_perfs() {
	local json
	need_perf
	need_perf_events
	"$AUXTOP" record -q -e cpu-clock:u -e page-faults:u --mode full -o ring -- "$PROGRAMS/bursts"
	"$AUXTOP" export ring -o perf.data
	perf script -i perf.data -G -F event,period,ip,sym |
		awk '$2 ~ /^page-faults/ && $4 ~ /^(burst|trickle)$/ { count[$4]++; sum[$4] += $1 }
			END { for (name in sum) print name, count[name], sum[name] }' | sort >expected
	json=$(report ring --event page-faults)
	assert_equal "$(jq -r '.functions[] | select(.name == "burst" or .name == "trickle") |
		"\(.name) \(.self) \(.self_weight)"' <<<"$json" | sort)" "$(<expected)"
	assert_json "$json" '.event == "page-faults:u" and .weight_unit == "events" and
		.total_weight > 2 * .total and .functions[0].self_ns == null'

	"$AUXTOP" report ring --event page-faults >text 2>notes
	assert_matches "$(head -1 text)" '^page-faults:u: [0-9]+ samples in .* of elapsed time$'
	assert_equal "$(awk '$5 == "burst" { print $1, $2 }' text)" "$(jq -r '.total_weight as $all |
		.functions[] | select(.name == "burst") | "\(.self) \(100 * .self_weight / $all)"' \
		<<<"$json" | awk '{ printf "%d %.1f%%", $1, $2 }')"

	sum() { awk '{ sum += $NF } END { print sum }'; }
	assert_equal "$(folded ring --event page-faults | sum)" "$(jq .total_weight <<<"$json")"
	assert_contains "$(<notes)" 'each line counts the events that its samples represent'
	assert_equal "$(folded ring --event page-faults --unit count | sum)" "$(jq .total <<<"$json")"
	assert_status 1 "$AUXTOP" report ring --event page-faults --unit time
	assert_equal "$("$AUXTOP" export ring --event page-faults --format csv -o - 2>notes |
		awk -F, '$6 == "sample" { print "[" $13 "]" }' | sort -u)" '[]' "the samples' durations"

	"$AUXTOP" record -q -e page-faults:u -o faults -- "$PROGRAMS/bursts"
	assert_status 1 "$AUXTOP" report ring --compare faults
	assert_contains "$stderr" 'samples of different events'
}

# The limit on CPU time gives both runs the same cost, whatever the speed of the machine.
test_compare_allows_for_a_change_of_rate() {
	local rate
	for rate in 2000 100; do
		record "at-$rate" -F $rate -- prlimit --cpu=1 "$PROGRAMS/shares" 2000000000 ||
			[[ -d at-$rate ]]
	done
	assert_json "$(report at-2000 --compare at-100)" '.weight_unit == "ns" and
		(.functions[] | select(.name == "main") |
			.change == "same" and .before.total > 10 * .after.total)'
	assert_contains "$("$AUXTOP" report at-2000 --compare at-100)" 'the time that they represent'
}

test_event_shows_the_samples_beside_hardware_trace() {
	need_captures
	need_decoder libipt
	report "$AUXTOP_CAPTURES/pt-full.data" >/dev/null
	assert_contains "$(<notes)" 'cycles was also recorded; --event NAME shows its samples'
	# The figures are those of 'perf report --sort dso'.
	assert_json "$(report "$AUXTOP_CAPTURES/pt-full.data" --event cycles)" '.unit == "samples" and
		.event == "cycles" and .total == 15 and .total_weight == 2213124 and
		(.functions[0] | .self == 3 and (.object | endswith("ld-2.23.so")))'
	# These samples do not name their CPU.
	assert_json "$(report "$AUXTOP_CAPTURES/pt-full.data" --event cycles --cpu 0)" '.total == 0'
	assert_json "$(report "$AUXTOP_CAPTURES/pt-aux-sample.data" --event cpu)" '.total == 252'
}

test_an_option_without_effect_says_so() {
	warns() {
		assert_status 0 "$AUXTOP" "${@:2}"
		assert_contains "$stderr" "$1"
	}
	record ring -- "$PROGRAMS/shares" 2
	record ring -- "$PROGRAMS/shares" 2
	warns 'the newest of 2 snapshots (#2, exit)' report ring --time -1s,+0
	assert_status 0 "$AUXTOP" report ring --id 1 --time -1s,+0
	assert_lacks "$stderr" newest
	warns '--id 7 selects no snapshot' report ring --id 1,7
	warns '--cpu was given more than once' report ring --cpu 1 --cpu 0
	warns '--limit has no effect' report ring --json --limit 3
	warns '--symfs has no effect' dump ring --count --symfs .
	warns 'no packet passes the filter' dump ring --time 0.001,0.002
	warns '--symfs has no effect' export ring --symfs . -o out.data
	warns '--unit has no effect' export ring --unit time -o out.csv
	"$BUILD/tests/browser/scripted" spe scripted
	warns '--inline has no effect' report scripted --inline
}

test_the_output_name_selects_the_format_or_is_refused() {
	record ring -- "$PROGRAMS/shares" 2
	"$AUXTOP" export ring -o out.JSON
	assert_json "$(<out.JSON)" '.traceEvents | length > 0'
	assert_status 2 "$AUXTOP" export ring -o out.svg
	assert_contains "$stderr" '.folded (for flame graph tools)'
	[[ ! -e out.svg ]] || fail "out.svg was written"
	assert_status 0 "$AUXTOP" export ring -o out.bin
	assert_contains "$stderr" 'as an uncompressed perf.data'
	assert_status 0 "$AUXTOP" export ring -o perf.data.old
	assert_equal "$stderr" ''
	cmp out.bin perf.data.old
	assert_matches "$("$AUXTOP" ls ring | head -1)" ' LOST  DETAILS$'
}

test_time_off_the_cpu_filters_and_the_timeline() {
	record ring -- sh -c '"$0" 20; sleep 0.3; "$0" 20; :' "$PROGRAMS/shares"
	json=$(report ring)
	tid=$(jq '.threads[0].tid' <<<"$json")
	assert_json "$(report ring --tid "$tid")" --argjson all "$json" \
		'.total == $all.threads[0].self and (.threads | length) == 1'
	middle=$(jq -r '(.from_ns + .to_ns) / 2e9' <<<"$json")
	assert_equal $(($(report ring --time ",$middle" | jq .total) +
		$(report ring --time "$middle," | jq .total))) "$(jq .total <<<"$json")"
	assert_json "$(report ring --time -1h,+0)" --argjson all "$json" '.total == $all.total'
	assert_equal "$("$AUXTOP" export ring --format csv -o - | grep -c ',sample,')" \
		"$(jq .total <<<"$json")"
	assert_equal "$("$AUXTOP" dump ring --count --json | jq .SAMPLE)" "$(jq .total <<<"$json")"

	record naps -- perl -e 'for (1 .. 3) { $n++ for 1 .. 1e6; select undef, undef, undef, 0.11 }'
	assert_json "$(report naps)" '.threads[0] | .off_cpu_ns >= 3e8 and .switches >= 3'
	"$AUXTOP" export naps --format perfetto -o trace.json
	assert_spans_nest trace.json
	assert_json "$(<trace.json)" '.traceEvents | any(.name == "trigger: exit" and .ph == "i") and
		any(.name == "thread_name" and .args.name == "perl") and
		(map(select(.cat == "off_cpu" and .dur >= 99000)) | length >= 3)'
}

test_names_are_demangled_and_hostile_ones_stay_text() {
	hostile=$'=cmd|"a;b",\e[2J\n\xff'
	build plain -O1 -fno-omit-frame-pointer
	objcopy --redefine-sym "seventy=$hostile" --redefine-sym twenty=_ZN4shop4Cart3addEi \
		--redefine-sym ten=_ZN4core3fmt5write17h0123456789abcdefE \
		--redefine-sym outer=_RNvCs1234_7mycrate3foo plain $'@\e]0;x'
	record ring -- $'./@\e]0;x' 40
	assert_json "$(report ring)" '[.functions[].name] |
		["=cmd|\"a;b\",\u001b[2J\n\ufffd", "shop::Cart::add", "core::fmt::write", "mycrate::foo"] - . == []'
	"$AUXTOP" report ring --lines >report.txt 2>&1
	for format in folded perfetto csv; do
		"$AUXTOP" export ring --format $format -o $format.txt
	done
	assert_equal "$(cat ./*.txt | tr -d ' -~\n' | wc -c)" 0 "bytes that are no plain text"
	assert_matches "$(<folded.txt)" '^@\\x1b]0:x;.*;=cmd\|"a:b",\\x1b\[2J\\x0a\\xff [0-9]+$'
	assert_contains "$(<csv.txt)" ",\"'@\\x1b]0;x\",sample,\"'=cmd|\"\"a;b\"\",\\x1b[2J\\x0a\\xff\","
	assert_json "$(<perfetto.txt)" 'any(.traceEvents[]; .name | startswith("=cmd|\"a;b\""))'
}

test_jit_code_is_named_by_its_map() {
	record ring -- "$PROGRAMS/jit" >map
	mkdir maps
	mv "$(<map)" maps
	assert_json "$(report ring)" --arg map "$(<map)" \
		'.functions[0] | .name == "JS:spin app.js:1" and .object == $map'
	"$AUXTOP" export ring -o perf.data
	sed -i '1i a heading' maps/*
	assert_json "$(report perf.data --symfs maps)" '.functions[0].name == "JS:spin app.js:1"'
	assert_contains "$(<notes)" 'ignored line 1 and 0 more'
}

test_kernel_functions_are_named() {
	need_perf_events 1
	[[ $(grep -m1 ' _stext$' /proc/kallsyms) == *ffff* ]] ||
		skip "the kernel hides its addresses"
	"$AUXTOP" record -q -o ring -e cpu-clock -- dd if=/dev/urandom of=/dev/null bs=1M count=60 status=none
	assert_matches "$(folded ring --event cpu-clock)" '^dd;.*;vfs_read;.*random'
}

test_decoding_runs_at_low_priority() {
	record ring -F 10000 -- "$PROGRAMS/shares" 60
	mkfifo pipe
	exec 3<>pipe
	"$AUXTOP" dump ring >pipe &
	read -r <&3
	assert_equal "$(ps -L -o ni= -p $! | sort -u | xargs)" "$(nice -n 10 nice)"
}

test_report_and_dump_read_the_usual_ring() {
	need_perf_events
	"$AUXTOP" record -q -e cpu-clock:u -- "$PROGRAMS/shares" 20
	assert_equal "$("$AUXTOP" report --json)" "$("$AUXTOP" report --json auxtop-snapshots)"
	assert_json "$("$AUXTOP" dump --count --json)" 'add > 0'
}
