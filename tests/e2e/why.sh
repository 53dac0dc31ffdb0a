# Stalls and waits in the browser, the report and the exports.
# shellcheck source=tests/screen/lib.sh
. "$ROOT/tests/screen/lib.sh"
# shellcheck source=tests/decode/lib.sh
. "$ROOT/tests/decode/lib.sh"

# record_stalls KIND... [-- OPTION...]: records one snapshot for each kind of stall into "ring".
record_stalls() {
	local kinds=() kind id=0
	need_uprobes
	need_decoder libcapstone
	[[ -d /sys/kernel/tracing/events/sched ]] || skip 'tracefs is not mounted'
	while (($#)) && [[ $1 != -- ]]; do
		kinds+=("$1")
		shift
	done
	# A probe is hit by every process that maps its file.
	cp "$BUILD/tests/explain/stalls" .
	for kind in "${kinds[@]}"; do
		"$AUXTOP" record -q --trigger slow:150ms:on_order -o ring "${@:2}" -- ./stalls "$kind" >/dev/null
		assert_json "$("$AUXTOP" ls --json ring)" "length == $((++id))"
	done
}

test_why_leads_to_the_wait_its_waker_and_the_code() {
	need tmux
	record_stalls sleep chain
	browse 80x24 ring
	screen_wait '^▸ #2 .* lock in lookup_row'
	screen_wait '^  #1 .* sleep in back_off'
	step / back_off Enter '^▸ #1 '
	step Escape Home Enter '^\[Why\]'
	screen_wait "^$("$AUXTOP" explain --json --id 2 ring | jq -r '.stalls[0].summary[:40]')"
	screen_wait '^▸ .* lock +futex in lookup_row < on_order'

	step Enter '▸lock: futex in lookup_row'
	screen_wait '^── stalled: stalls [0-9]+ '
	screen_wait '^waker +flusher \([0-9]+\)'
	screen_wait '^stack .* < lookup_row < on_order'
	screen_wait '^kernel .*futex'
	step w '^sampled .*  flusher [0-9]+'
	step w '^sampled .*  archiver [0-9]+'
	screen_wait '[[<▸]compact_table '
	step Escape Escape '▸lock: futex in lookup_row'

	step Escape a '^▸.* call .*<pthread_mutex_lock'
	step Escape / compact_table Enter '^Enter: thread [0-9]+ on the timeline'
	step Enter ' at .*  compact_table  stalls'
	step Escape a '^self [1-9][0-9]* samples in the stall .* compact_table'
	step Escape Tab Tab '^▸.* compact_table '
	step f 'only the stall  by wall clock'
	screen_wait '^▸.* \[lock: futex\]'
	wait_until screen_lacks compact_table
	step a 'has no code; select its caller'
	step Tab End '^▸lock: futex '
	step f Home '^[0-9.]+% [0-9]+ samples'
	step w '^100.0% [0-9.]+ m?s, self'
	step / 'lock: futex' Enter "^'lock: futex' is in .* of the wall-clock time"
}

test_the_report_and_the_exports_carry_the_waits() {
	local stall json
	record_stalls lock sleep
	assert_matches "$("$AUXTOP" report ring --id 2)" ' 1 +[0-9]+ ms  sleep: .* in back_off < on_order'
	assert_contains "$("$AUXTOP" report ring --id 2)" \
		"$("$AUXTOP" explain --json ring --id 2 | jq -r '.stalls[0].summary')"
	assert_contains "$("$AUXTOP" report ring/*2.data.zst --stall --tid 1 2>&1 || true)" --stall

	stall=$("$AUXTOP" explain --json ring --id 1 | jq -c '.stalls[0]')
	json=$("$AUXTOP" report ring --id 1 --stall --unit wall --json)
	assert_json "$json" "$stall"' as $stall | (.threads | map(.tid)) == [$stall.tid] and
		.stall.from_ns == $stall.from_ns and .functions[0].name == "[lock: futex]" and
		(.total / $stall.duration_ns | . > 0.8 and . < 1.2) and
		(.waits[0] | .kind == "lock" and (.stack | index("lookup_row")))'

	"$AUXTOP" export ring --id 1 -o plain.folded
	"$AUXTOP" export ring --id 1 --unit wall -o wall.folded
	assert_lacks "$(<plain.folded)" '[lock'
	assert_matches "$(<wall.folded)" '^stalls;.*;on_order;lookup_row;.*;\[lock: futex\] [0-9]{8,}$'
	assert_matches "$(<wall.folded)" '^janitor;.*;compact_table.* [0-9]+$'

	"$AUXTOP" export ring --id 1 -o all.csv
	assert_equal "$(sed 's/"[^"]*"//g' all.csv | awk -F, '{ print NF }' | sort -u)" 30 columns
	assert_matches "$(<all.csv)" \
		',switch_in,.*,lock,futex,"[^"]*;on_order;lookup_row;[^"]*","[^"]*futex[^"]*",[0-9]+,thread,[0-9]+,[0-9]+,janitor$'

	"$AUXTOP" export ring --id 1 -o trace.json
	assert_json "$(<trace.json)" "$stall"' as $stall | .traceEvents as $all |
		($all | map(select(.name == "lock: futex in lookup_row")) | max_by(.dur)) as $wait |
		($all[] | select(.ph == "f" and .tid == $stall.tid and
			(.ts - $wait.ts - $wait.dur | fabs) < 0.01)) as $arrival |
		($wait.args.woken_by | startswith("janitor")) and
		any($all[]; .name == "off CPU" and .ts < $wait.ts and .ts + .dur > $arrival.ts) and
		any($all[]; .ph == "s" and .id == $arrival.id and .tid == $stall.causes[0].culprits[0].tid)'
}

# The time of instruction flow includes the waits already, so they must not be counted twice.
test_flow_has_the_same_total_with_its_waits_apart() {
	step_x86
	encode pt
	assert_json "$("$AUXTOP" report trace.data --unit wall --json)" \
		"$("$AUXTOP" report trace.data --unit time --json | jq .total)"' as $elapsed |
		(.total / $elapsed | . > 0.99 and . < 1.01) and .functions[0].name == "[off CPU]" and
		.functions[0].self == ([.threads[].off_cpu_ns] | add)'
	assert_matches "$("$AUXTOP" export trace.data --unit wall --format folded -o -)" \
		';slow_step;\[off CPU\] 5[0-9]{6}$'
}

test_another_event_has_a_row_and_a_counter() {
	local faults
	need tmux
	record_stalls fault -- -e cpu-clock -e page-faults/period=16/
	faults=$("$AUXTOP" report ring --event page-faults --json | jq .total_weight)
	assert_json "$("$AUXTOP" export ring --format perfetto -o -)" '[.traceEvents[] |
		select(.ph == "C")] | all(.name | startswith("page-faults")) and
		last.args["per ms"] == 0 and (map(.args["per ms"]) | add) == '"$faults"
	browse 80x24 ring/00000001.data.zst
	screen_wait '^\[Why\]'
	go_to Timeline
	screen_wait '█.* page-faults.*: [0-9.]+k| page-faults.*: [0-9.]+k .*█'
}

test_an_event_beside_hardware_trace_has_a_counter() {
	local file
	need_captures
	need_decoder libipt
	file=$AUXTOP_CAPTURES/pt-full.data
	assert_json "$("$AUXTOP" export "$file" --format perfetto -o -)" \
		"[.traceEvents[] | select(.ph == \"C\") | .args[]] | add ==
		$("$AUXTOP" report "$file" --event cycles --json | jq .total_weight)"
}

# The cursor stays on its call when the whole timeline replaces that of the stall.
test_a_large_snapshot_shows_its_stall_before_the_rest() {
	need tmux
	need_decoder libipt
	"$BUILD/tests/browser/scripted" pt ring 400000
	browse 80x24 ring/00000002.data.zst
	screen_wait '^▸ +2.4 ms +98% +running +rebuild_index'
	step Enter '^2.40 ms at .*  rebuild_index'
	screen_wait '^showing 3.06 ms of 20.0 s'
	step 0 '^showing 20.0 s of 20.0 s'
	screen_wait '^2.40 ms at .*  rebuild_index'
	step Escape Escape Tab Tab f '^120 instructions, 2.5 ms '
}
