# Decoding, against the truth: a real program is single-stepped, and its run is encoded as trace.
# shellcheck source=tests/decode/lib.sh
. "$ROOT/tests/decode/lib.sh"

report() {
	"$AUXTOP" report trace.data --json "$@" 2>notes
}

events() {
	"$AUXTOP" export trace.data --format csv -o - 2>/dev/null
}

# Each range must start and end where its thread's next instructions did, and leave none out.
assert_same_instructions() {
	events | awk '
		NR == FNR { ran[$1, count[$1]++] = "0x" $2; next }
		$6 != "range" { next }
		$9 != ran[$4, done[$4] + 0] || $10 != ran[$4, done[$4] + $12 - 1] { print; exit 1 }
		{ done[$4] += $12 }
		END { for (tid in count) if (done[tid] != count[tid]) exit 1 }' truth FS=, - ||
		fail "other instructions than ran"
}

# Each call instruction must be followed by a new frame, just above the caller's.
assert_same_calls() {
	awk '$5 == "call" { print $1, "0x" $2, "0x" $6 }' truth | sort >expected
	events | awk -F, '
		$6 == "leave" { left[$4] = 1 }
		$6 == "enter" && $14 == "called" && $7 !~ /\.cold$/ { entered[$4] = 1 }
		$6 != "range" { next }
		entered[$4] && !left[$4] && $11 == depth[$4] + 1 && last[$4] { print $4, last[$4], $9 }
		{ last[$4] = $10; depth[$4] = $11; entered[$4] = left[$4] = 0 }' | sort >got
	assert_between "$(wc -l <expected)" 4000 9000 "calls"
	cmp got expected
}

# The subject's source says who calls mark(), and how often its functions are called.
assert_true_stacks() {
	assert_equal "$("$AUXTOP" export trace.data --format folded -o - 2>/dev/null |
		sed -nE 's/.*;((play|worker|away_main);.*mark) [0-9]+$/\1/p' | sort)" \
		"away_main;away_work;mark
play;catch_it;mark
play;descend;descend;descend;descend;mark
play;jump_home;mark
play;switch_stacks;mark
play;tail_last;mark
play;use_library;library_apply;callback;mark
worker;descend;descend;mark" stacks
	assert_json "$(report)" '[.functions[] | select(.name) | {(.name): .calls}] | add |
		.descend == 6 and .mark == 8 and .tail_middle == 1 and .handle_order == 2000 and
		.["library_apply@plt"] == 1 and .["trouble::raise<int>"] == 1'
}

# The first call of slow_step waits 5 ms off the CPU.
assert_slow_call_is_found() {
	assert_json "$(report)" '.functions[] | select(.name == "handle_order") | .longest_call |
		.ns > 5000000 and .ns < 5100000 and .certainty == "exact" and .tid == 1001'
}

# perf_agrees ITRACE: stock perf finds as much in each of the subject's functions.
perf_agrees() {
	perf script -i trace.data --itrace="$1" -F ip,sym,dso >listing 2>complaints
	# perf 6.12 adds the parameters to C++ names.
	sed -nE 's|^ *[0-9a-f]+ ([a-z][a-z_]+)(\(.*\))? \(.*subject(\.so)?\)$|\1|p' listing | sort |
		uniq -c | awk '{ print $2, $1 }' >expected
	report | jq -r '.functions | map(select(.self > 0 and (.object | test("subject(.so)?$")) and
		(.name // "" | test("^[a-z][a-z_]+$")))) | group_by(.name)[] |
		"\(.[0].name) \(map(.self) | add)"' | sort >got
	assert_contains "$(<got)" handle_order
	diff got expected
}

# The threads' shares must be the truth's. EVERY is the sampling period.
assert_true_threads() {
	assert_equal "$(report | jq -r '.threads[] | "\(.pid) \(.tid) \(.name) \(.self)"' | sort)" \
		"$(awk -v every="${1:-1}" '(NR - 1) % every == 0 { n[$1]++ }
			END { for (tid in n) print 1000, tid, "subject", n[tid] }' truth | sort)" threads
}

perf_instructions() {
	perf script -i trace.data --itrace=i1i -F tid,ip 2>complaints | awk '{ print $1, $2 }'
}

assert_perf_finds_the_run() {
	cmp <(perf_instructions) <(cut -d' ' -f1,2 truth)
}

# After code that it lacks, perf resumes only at an address that is not compressed.
assert_perf_finds_most_of_the_run() {
	perf_instructions | sort >found
	awk '$5 != "slot" { print $1, $2 }' truth | sort >ran
	assert_equal "$(comm -23 found ran | sed 3q)" '' "instructions that only perf finds"
	assert_between "$(wc -l <found)" $(($(wc -l <ran) / 2)) "$(wc -l <ran)"
}

test_pt_flow_is_the_run() {
	step_x86
	for variant in '' cpu_wide per_thread 'per_thread untimed'; do
		# shellcheck disable=SC2086 # several words
		encode pt $variant
		assert_libipt_agrees trace.data 30
		assert_same_instructions
		assert_same_calls
		assert_true_stacks
		assert_true_threads
		[[ $variant == *untimed ]] || assert_slow_call_is_found
	done
	assert_status 1 "$AUXTOP" report trace.data --unit time
	assert_contains "$stderr" 'no timing information'
	encode pt
	assert_json "$(report --unit time)" '.unit == "time" and .functions[0].self > 5000000'
	assert_equal "$(grep -c 'identified from context-switch records' notes)" 1
	need_perf
	perf_agrees i1i
	assert_perf_finds_the_run
}

test_pt_flow_in_samples_and_in_the_kernel() {
	step_x86
	encode pt samples
	assert_json "$(report)" '.total > 20000 and .gaps.unsynced > 0 and .gaps.bad + .gaps.no_code == 0'
	assert_equal "$(events | awk 'NR == FNR { ran[$1, $3, "0x" $2]; next }
		$6 == "range" && !(($4, $2, $9) in ran && ($4, $2, $10) in ran)' truth FS=, -)" ''

	encode pt kernel
	assert_json "$(report)" '.total == 0 and .gaps.no_code > 0'
	assert_contains "$(<notes)" '[kernel.kallsyms]: its code was not recorded'
	# As perf record --kcore leaves it.
	mkdir -p folder/kcore_dir
	mv kcore folder/kcore_dir
	mv trace.data folder/data
	mv folder trace.data
	printf '%016x T slow_step\n' $(($(awk '$2 == "slow" { print $1 }' maps) | -1 << 47)) \
		>trace.data/kcore_dir/kallsyms
	: >trace.data/kcore_dir/modules
	assert_libipt_agrees trace.data 70
	assert_same_instructions
	assert_json "$(report)" 'any(.functions[]; .name == "slow_step" and .object == "[kernel.kallsyms]")'
}

# Each thread's frames as they begin and end, without the kernel's and those of its pages.
frames() {
	events | awk -F, '($6 == "enter" || $6 == "leave") && $8 !~ /^\[/ { print $4, $6, $7, $11 }' |
		sort -s -k1,1
}

assert_no_gaps() {
	assert_json "$(report | jq .gaps)" 'add == 0'
}

# The threads change CPUs, and PSBs fall, at every point of a probe's sequence of traps.
test_pt_flow_through_uprobes_is_that_of_the_program() {
	step_x86
	encode pt
	frames >unprobed
	for variant in probes=1 'probes=3 psb_period=64' 'probes=2 cpu_wide' 'probes=5 per_thread' \
		return_probes=1 'return_probes=1 probe_syscall psb_period=64' 'return_probes=1 probes=1'; do
		# shellcheck disable=SC2086 # several words
		encode pt $variant
		assert_no_gaps
		assert_same_instructions
		frames | diff unprobed - >difference || fail "$variant: $(head difference)"
		assert_slow_call_is_found
	done
	encode pt probes=3 return_probes=2 traced_traps noretcomp
	assert_same_instructions
	frames | diff unprobed - >difference || fail "with the kernel: $(head difference)"
	need_perf
	encode pt probes=3
	assert_perf_finds_most_of_the_run
}

test_pt_flow_resumes_at_the_next_address_after_missing_code() {
	step_x86
	for variant in missing=libsubject missing=libc.so 'missing=libgcc psb_period=64' \
		'missing=ld-linux cpu_wide'; do
		# shellcheck disable=SC2086 # several words
		encode pt noretcomp $variant
		assert_same_instructions
		assert_json "$(report)" '.gaps.no_code > 0 and ([.gaps[]] | add) == .gaps.no_code'
		assert_slow_call_is_found
		# Time goes on after a restart. A range may have the time of the switch that follows it.
		assert_equal "$(events | awk 'NR == FNR { at[$1, count[$1]++] = $4; next }
			$6 != "range" { next }
			{ done[$4] += $12; late = $1 - at[$4, done[$4] - 1] }
			late < -2500 || late > 2500' truth FS=, - | sed 3q)" ''
	done
	# The dynamic linker binds library_apply, and jumps to it. The stack is resumed when it returns.
	assert_contains "$("$AUXTOP" export trace.data --format folded -o - 2>/dev/null)" \
		'play;descend;descend;descend;descend;mark'
	need_perf
	assert_perf_finds_most_of_the_run

	# A compressed return out of missing code hides the flow up to the next address, from perf too.
	encode pt missing=libc.so
	assert_json "$(report)" --argjson ran "$(wc -l <truth)" \
		'.gaps.bad == 0 and .total <= $ran and .total > 0.9 * $ran'
	assert_equal "$(events | awk 'NR == FNR { ran[$1, $3, "0x" $2]; next }
		$6 == "range" && !(($4, $2, $9) in ran && ($4, $2, $10) in ran)' truth FS=, -)" ''
}

test_pt_flow_continues_through_the_code_in_a_jitdump() {
	step_x86
	for variant in missing=libsubject 'missing=libc.so psb_period=64'; do
		# shellcheck disable=SC2086 # several words
		encode pt jitdump $variant
		assert_no_gaps
		assert_same_instructions
		assert_json "$(report)" '[.functions[] | select(.object // "" | endswith(".dump")).name] == ["compiled"]'
	done
}

test_pt_flow_of_a_cpu_that_is_newer_than_libipt() {
	step_x86
	encode pt bdm70 psb_period=64
	assert_libipt_agrees trace.data 50
	assert_no_gaps
	assert_same_instructions
	assert_true_stacks
	need_perf
	assert_perf_finds_the_run
}

# Within the range, worker calls handle_order directly, which calls slow_step outside it.
test_pt_flow_stays_within_the_address_filter() {
	step_x86
	need nm
	subject=$(realpath "$DECODE_TESTS/host/subject")
	start=$((16#$(nm "$subject" | awk '$3 == "handle_order" { print $1 }')))
	end=$((16#$(nm "$subject" | awk '$3 == "_fini" { print $1 }')))
	printf -v filter 'filter %#x/%#x@%s' "$start" $((end - start)) "$subject"
	# With the second, a sync point comes before the process that the filter's addresses are in.
	for variant in '' 'cpu_wide idle_psb psb_period=64'; do
		# shellcheck disable=SC2086 # several words
		encode pt "$filter" $variant
		assert_no_gaps
		assert_same_instructions
		assert_json "$(report)" 'all(.functions[]; .name != "slow_step")'
	done
	need_perf
	encode pt "$filter"
	assert_perf_finds_the_run
}

test_etm_flow_is_the_run() {
	need_decoder libopencsd
	step_arm
	for variant in context '' cpu_wide 'context lying' raw 'raw per_thread untimed'; do
		# shellcheck disable=SC2086 # several words
		encode etm $variant
		assert_same_instructions
		assert_true_threads
		[[ $variant == *per_thread* ]] ||
			assert_equal "$(report --cpu 1 | jq .total)" "$(awk '$3 == 1' truth | wc -l)"
		[[ $variant == context || $variant == raw* ]] || continue
		assert_same_calls
		assert_true_stacks
		[[ $variant == *untimed ]] || assert_slow_call_is_found
	done
	encode etm context overflow
	assert_same_instructions
	assert_json "$(report)" '.gaps == {missing: 0, overflow: 1, unsynced: 0, no_code: 0, bad: 0}'
	assert_equal "$(grep -c 'root PID namespace' notes)" 1
	need_perf
	encode etm context
	perf_agrees i1i
}

test_etm_flow_through_uprobes_is_that_of_the_program() {
	need_decoder libopencsd
	step_arm
	encode etm context
	frames >unprobed
	for variant in 'context probes=1' 'probes=3' 'raw probes=5' 'context return_probes=1' \
		'raw return_probes=1 probes=1'; do
		# shellcheck disable=SC2086 # several words
		encode etm $variant
		assert_no_gaps
		assert_same_instructions
		frames | diff unprobed - >difference || fail "$variant: $(head difference)"
		assert_slow_call_is_found
	done
}

test_bts_branches_are_the_runs() {
	step_x86
	encode bts per_thread
	cmp <(events | awk -F, '$6 == "range" { print $4, $10 }' | sort -s -k1,1) \
		<(awk '$5 != "plain" && $5 != "syscall" { print $1, "0x" $2 }' truth | sort -s -k1,1)
	assert_true_stacks
	assert_json "$(report)" '.unit == "branches"'
	need_perf
	perf_agrees b
}

# encode_arm.c says what each record holds.
test_spe_records_are_the_runs() {
	step_x86
	for variant in context '' cpu_wide 'context lying' 'per_thread untimed' 'context untimed'; do
		# shellcheck disable=SC2086 # several words
		encode spe $variant
		assert_true_threads 7
	done
	encode spe untimed
	assert_json "$(report)" '[.threads[].tid] | unique == [null]'
	assert_contains "$(<notes)" 'some trace has no thread'
	encode spe
	cmp <(events | awk -F, '$6 == "operation" { print $4, $9, $2, $1 }') \
		<(awk 'NR % 7 == 1 { print $1, "0x" $2, $3, $4 }' truth)
	events | awk -F, '$6 == "operation" { print $17 }' | sort -n >latencies
	assert_json "$(report)" --slurpfile all latencies --argjson misses \
		"$(events | grep -c ',load,.*,1000,')" '.memory |
		.latency.p50 == $all[($all | length) / 2 - 0.5 | floor] and .latency.max == 1000 and
		.latency.sum == ($all | add) and $misses > 100 and
		[.l1_misses, .llc_misses, .tlb_misses, .levels.memory.loads] == [range(4) | $misses] and
		.mispredictions > 100 and .levels.l1.latency.max == 100 and .certainty == "exact" and
		([.addresses[].address] | sort) == ["0x10000", "0x10040", "0x10080", "0x100c0", "0x10100"]'
	assert_json "$(report --lines)" '.lines[0] | (.file | endswith("subject.cc")) and .latency.max > 0'
	need_perf
	encode spe context
	perf_agrees i1i
	diff <(perf script -D -i trace.data | grep -E '^\.  [0-9a-f]{8}:' | cut -c62- |
		awk '{ n[$1]++ } END { for (name in n) print name, n[name] }' | sort) \
		<("$AUXTOP" dump trace.data --count | awk '{ print $1, $2 }' | sort)
}

test_no_stack_crosses_a_gap() {
	step_x86
	for variant in '' resync cut_header 'cut_header resync'; do
		# shellcheck disable=SC2086 # several words
		encode pt overflow $variant
		assert_same_instructions
		assert_json "$(report)" '.gaps == {missing: 0, overflow: 1, unsynced: 0, no_code: 0, bad: 0}'
		assert_equal "$(events | awk -F, '$6 == "gap" { tid = $4; print before }
			$6 == "range" && $4 == tid { print $11; tid = 0 } { before = $6 " " $11 " " $14 }')" \
			"leave 1 cut
1"
		# The 500 us that the overflow hides belong to no function.
		assert_between "$(events | awk -F, '$6 == "range" { last = $13 } $6 == "gap" { print last }')" 0 1000
	done
	# Damage loses only the trace up to the next sync point.
	encode pt
	whole=$(report | jq .total)
	sync=$(LC_ALL=C grep -obUaP '(\x02\x82){8}' trace.data | LC_ALL=C awk -F: 'NR == 2 { print $1 }')
	printf '\5%.0s' {1..12} | dd of=trace.data bs=1 seek=$((sync + 1000)) conv=notrunc status=none
	assert_json "$(report)" --argjson whole "$whole" \
		'.gaps.bad + .gaps.no_code == 1 and .total < $whole and .total > $whole - 20000'
	assert_contains "$("$AUXTOP" dump trace.data --count)" BAD
}

# Without --lines, a report joins the ranges in each frame.
test_joined_ranges_give_the_same_totals() {
	step_x86
	encode pt probes=3 return_probes=2
	for range in ',' 100.0003,100.0058; do
		assert_equal "$(report --time $range)" "$(report --time $range --lines | jq 'del(.lines)')"
	done
}

# A range of 1 ms near the end of trace.data, and its two sides, add up to the whole. Sets "range".
assert_range_is_found() {
	local all from to part sum=0
	all=$(report)
	read -r from to < <(jq -r '.to_ns | "\(. - 1300000) \(. - 300000)"' <<<"$all")
	seconds() { echo "${1%?????????}.${1: -9}"; }
	range=$(seconds "$from"),$(seconds "$to")
	for part in ",$(seconds $((from - 1)))" "$(seconds $((to + 1)))," "$range"; do
		part=$(report --time "$part")
		assert_json "$part" '.total > 0 and (.gaps | add) == 0'
		sum=$((sum + $(jq .total <<<"$part")))
	done
	assert_equal $sum "$(jq .total <<<"$all")"
}

test_a_time_range_is_found_without_decoding_up_to_it() {
	local range
	ranges() {
		"$AUXTOP" export trace.data --format csv -o - --time "$range" "$@" 2>/dev/null |
			awk -F, '$6 == "range" { $11 = ""; print }' | sort
	}
	assert_same_flow() {
		assert_range_is_found
		assert_contains "$(<notes)" 'calls were followed from'
		assert_equal "$(ranges | cksum)" "$(ranges --whole-stacks | cksum)"
		report --time "$range" --whole-stacks >/dev/null
		assert_lacks "$(<notes)" 'calls were followed from'
	}
	step_x86
	encode pt rounds=125
	assert_same_flow
	encode spe rounds=4
	assert_range_is_found
	step_arm
	encode etm raw context rounds=50
	assert_same_flow
}

test_filters_and_timeline_of_flow() {
	step_x86
	encode pt
	count() { awk "$1 { n++ } END { print n }" truth; }
	assert_equal "$(report --cpu 1 | jq .total)" "$(count '$3 == 1')"
	assert_equal "$(report --tid 1001 | jq .total)" "$(count '$1 == 1001')"
	assert_json "$(report --pid 7 --lines)" '.total == 0 and .lines == []'
	assert_contains "$(<notes)" 'no trace matches the filter'
	# Nothing runs in the middle of the stall, so the two sides add up.
	assert_equal "$(report --time ,100.003 | jq .total)" "$(count '$4 < 100003000000')"
	assert_equal "$(report --time 100.003, | jq .total)" "$(count '$4 > 100003000000')"
	assert_json "$(report --time 100.003,)" \
		'.functions[] | select(.name == "worker") | .longest_call.certainty == "at_least"'
	tnts() { "$AUXTOP" dump trace.data --count --json "$@" | jq .TNT; }
	assert_between "$(tnts --tid 1000)" 1 "$(($(tnts) - 1))"
	assert_equal "$(($(tnts --tid 1000) + $(tnts --tid 1001)))" "$(tnts)"
	assert_equal "$(($(tnts --time ,100.003) + $(tnts --time 100.003,)))" "$(tnts)"

	"$AUXTOP" export trace.data --format perfetto -o trace.json
	assert_json "$(<trace.json)" '[.traceEvents[] | select(.name == "handle_order")] |
		length == 2000 and (map(select(.dur > 5000)) | length == 1) and all(.tid == 1001)'
	assert_spans_nest trace.json
	# After a year, the clock has more digits than a double.
	encode pt start_s=31536000
	"$AUXTOP" export trace.data -o trace.json
	assert_spans_nest trace.json
	assert_json "$(<trace.json)" '.otherData.origin_s + first(.traceEvents[].ts | values) / 1e6 |
		floor == 31536000'
}

test_long_trace_is_decoded_in_segments() {
	step_x86
	for format in pt spe 'bts per_thread'; do
		# shellcheck disable=SC2086 # several words
		encode $format
		once=$(report | jq .total)
		# shellcheck disable=SC2086
		encode $format rounds=11
		json=$(report)
		assert_between "$(jq .total <<<"$json")" $((11 * once - 11)) $((11 * once))
		assert_equal "$(taskset -c 0 "$AUXTOP" report trace.data --json 2>notes)" "$json" "on one core"
		[[ $format == spe ]] || assert_json "$json" --argjson once "$once" '.total == 11 * $once and
			(.functions[] | select(.name == "slow_step") | .calls == 22000)'
	done
}

test_flow_has_the_same_calls_without_symbols() {
	step_x86
	encode pt
	mkdir stripped
	strip -o stripped/subject "$DECODE_TESTS/host/subject"
	# Where libipt ends a range depends on what the decoding thread has cached.
	events | cut -d, -f4,6,9,11,14 | grep -v ,range, >expected
	"$AUXTOP" export trace.data --symfs stripped --format csv -o stripped.csv 2>/dev/null
	assert_matches "$(<stripped.csv)" ',enter,subject\+0x[0-9a-f]+,'
	cut -d, -f4,6,9,11,14 stripped.csv | grep -v ,range, >actual
	assert_between "$(wc -l <expected)" 1000 1000000 "calls and returns"
	assert_equal "$(diff expected actual | head -20)" ''
}
