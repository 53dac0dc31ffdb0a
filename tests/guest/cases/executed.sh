# Programs are recorded with Intel PT that is their real execution, and the recordings are decoded.
# shellcheck source=tests/decode/lib.sh
. "$ROOT/tests/decode/lib.sh"

report_of() {
	"$AUXTOP" report "out/$1" --json "${@:2}" 2>/dev/null
}

# assert_whole_flow NAME: that ring has every instruction that was traced, and no gap.
assert_whole_flow() {
	assert_equal "$(report_of "$1" | jq -c '[.total, (.gaps | add)]')" "[$(<"out/$1.truth"),0]" \
		"$1: instructions and gaps"
}

# assert_perf_agrees NAME: perf prints under two million instructions a second, so on long runs it
# prints every thousandth.
assert_perf_agrees() {
	local truth period
	truth=$(<"out/$1.truth")
	period=$((truth > 10000000 ? 1000 : 1))
	"$AUXTOP" export "out/$1" -o perf.data 2>/dev/null
	assert_between "$(perf --buildid-dir "$PWD/out/$1/auxtop-binaries" script -i perf.data \
		"--itrace=i${period}i" -F tid | awk -v period=$period 'END { print NR * period }')" \
		$((truth - truth / 1000)) "$truth" "$1: perf's instructions"
}

# calls_of NAME FUNCTION
calls_of() {
	report_of "$1" | jq --arg name "$2" '[.functions[] | select(.name == $name) | .calls] | add'
}

guests test_real_programs_decode_to_the_instructions_that_ran amd64/6.1 amd64/6.12
test_real_programs_decode_to_the_instructions_that_ran() {
	local packages=(-p python3-minimal -p redis-server) sysroot python truth name
	need_perf
	need_guest
	sysroot=$("$RIG/run-guest" -n "${packages[@]}")
	python=$(readlink "$sysroot/usr/bin/python3")
	executed_guest "${packages[@]}" -f "$sysroot/usr/lib/$python:/usr/local/lib/$python" -b python3 \
		-b redis-server -b redis-benchmark -b redis-cli -b gzip -b sort -b dash <<-'END'
			record() {
				name=$1
				shift
				count_executed "$name" auxtop record -q -e intel_pt//u --mode full --buffer 32M \
					--level 1 -o "/out/$name" "$@"
			}
			# record_process NAME PID COMMAND...: while the command runs.
			record_process() {
				start_recording -e intel_pt//u --mode full -o "/out/$1" -p "$2"
				shift 2
				"$@"
				wait "$recorder"
			}
			seq 4000 >few
			# sort starts a thread only for 128K lines or more.
			yes | head -n 140000 >many || true
			script='for i in 1 2 3; do echo $i | sort | gzip >/dev/null; (true); done'
			record gzip -- gzip -k few
			record sort -- sort --parallel=2 -S 50M -o sorted many
			record python -- python3 -I -S -c 'print(sum(i * i for i in range(1000)))'
			record shell -- dash -c "$script"
			record shell-a -a -- dash -c "$script"
			record obstacles -- obstacles
			record obstacles-a -a -- obstacles
			record filtered --filter "filter * @$(command -v obstacles)" -- obstacles
			record per-thread --per-thread -- dash -c 'for i in 1 2 3; do :; done'

			mkfifo go
			obstacles go &
			wait_until grep -q libstdc /proc/$!/maps
			count_executed obstacles-p record_process obstacles-p $! sh -c 'echo >go'

			redis-server --port 0 --unixsocket redis.sock --save '' >redis.log &
			wait_until test -S redis.sock
			count_executed redis-p record_process redis-p $! sh -c '
				redis-benchmark -s redis.sock -n 100 -q -t set,get,lrange_100 >/dev/null &&
				redis-cli -s redis.sock bgsave && redis-cli -s redis.sock shutdown nosave'
		END
	for truth in out/*.truth; do
		name=$(basename "$truth" .truth)
		assert_whole_flow "$name"
		assert_perf_agrees "$name"
		assert_libipt_agrees "out/$name" 0
	done
	assert_libipt_agrees out/python 90
	assert_json "$(report_of sort)" '[.threads[] | select(.name == "sort")] | length == 2'
	assert_json "$(report_of shell-a)" '[.threads[] | select(.name == "gzip")] | length == 3'
	# start_thread has a name only where libc's debug symbols are installed.
	local callers=';(main|(start_thread|.libc.so.6.);[^;]*)'
	for name in obstacles obstacles-a obstacles-p; do
		assert_json "$(report_of $name)" '[.functions[] |
			select(.name // "" | test("^through_[a-z]*$")) | .calls] == [range(7) | 40]'
		assert_equal "$(calls_of $name ZSTD_versionNumber)" 20 "$name: calls into the library"
		# Whatever interrupted a thread has left its stack as it was.
		assert_equal "$("$AUXTOP" export "out/$name" --format folded -o - 2>/dev/null |
			grep ';through_move ' | grep -cEv "$callers;run_rounds;through_move " ||
			true)" 0 "$name: wrong stacks"
	done
}

# explained NAME: the longest stall in that ring.
explained() {
	"$AUXTOP" explain --json "out/$1" | jq '.stalls | max_by(.duration_ns) |
		if ([.causes[].ns] | add) == .duration_ns then . else error("the causes do not add up") end'
}

assert_explained_from_flow() {
	assert_json "$(explained chain)" '.causes[0] | .kind == "lock" and .function == "lookup_row" and
		[.culprits[:2][] | [.thread, .function]] == [["flusher", "append_log"], ["archiver", "compact_table"]]'
	assert_json "$(explained prices)" '(.causes[0] | .kind == "running" and .function == "find_price") and
		(.normal.callees[0] | .function == "find_price" and (.only_here | not) and .normal_calls == 1 and .calls > 1)'
	assert_json "$(explained fault)" 'any(.causes[]; .kind == "fault" and .function == "touch_pages") and
		(.normal.callees[0] | .function == "touch_pages" and .only_here)'
	# Without root a wait has no sample, but the flow has its stack.
	assert_json "$(explained breakpoint)" '([.causes[] | select(.kind == "sleep") | .function] == ["wait_for_feed"]) and
		([.normal.callees[] | select(.only_here) | .function] | contains(["rebuild_index", "wait_for_feed"]))'
}

guests test_a_slow_call_has_its_callees_and_duration amd64/6.1 amd64/6.12
test_a_slow_call_has_its_callees_and_duration() {
	local name stacks
	executed_guest -b "$BUILD/tests/explain/stalls" <<-'END'
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		echo 8192 >/proc/sys/kernel/perf_event_mlock_kb
		chmod 777 /out
		options='-q -e intel_pt//u --trigger slow:390ms:on_order'
		for program in pricer pricer-cet; do
			auxtop record $options --probe uprobe -o /out/uprobe-$program -- $program \
				>/out/uprobe-$program.ns
		done
		auxtop record $options --probe uprobe -a -o /out/all-cpus -- pricer-cet >/out/all-cpus.ns
		auxtop record $options --probe breakpoint -o /out/root -- pricer-cet >/out/root.ns
		auxtop record $options -a -o /out/root-all-cpus -- pricer-cet >/out/root-all-cpus.ns
		as_user auxtop record $options -o /out/breakpoint -- pricer-cet >/out/breakpoint.ns
		taskset 2 auxtop record $options --buffer 32K -o /out/small -- pricer-cet >/dev/null
		for kind in chain prices fault; do
			auxtop record -q -e intel_pt//u --buffer 16M --trigger slow:150ms:on_order -o /out/$kind \
				-- stalls $kind >/dev/null
		done
		count_executed jit auxtop record -q -e intel_pt//u --mode full --buffer 32M -o /out/jit \
			-- "$PROGRAMS/jitdumper" brief
	END
	assert_explained_from_flow
	# The jitdump has the times of CLOCK_MONOTONIC, which starts later than the trace's clock.
	assert_whole_flow jit
	assert_equal "$(calls_of jit JS:first) $(calls_of jit second)" '2 2' 'calls of JIT code'
	for name in uprobe-pricer uprobe-pricer-cet all-cpus root root-all-cpus breakpoint; do
		assert_json "$("$AUXTOP" ls --json "out/$name")" '[.[].trigger] == ["slow"]'
		# The program reads its clock inside the callees, but outside on_order and its probes.
		assert_json "$(report_of $name)" --argjson ns "$(<"out/$name.ns")" '
			def row($name): .functions[] | select(.name == $name);
			def lasted($name; $low; $high): row($name).longest_call.ns | . >= $low and . <= $high;
			.gaps.no_code == 0 and .gaps.bad == 0 and row("on_order").calls >= 30 and
			row("parse_order").calls >= 30 and
			lasted("on_order"; $ns[1] + $ns[2]; $ns[0]) and
			lasted("wait_for_feed"; $ns[1] - 1e4; $ns[0] - $ns[2]) and
			lasted("rebuild_index"; $ns[2] - 1e4; $ns[0] - $ns[1])'
		# After the trigger, the snapshot's own stops can cut the stack.
		stacks=$("$AUXTOP" export "out/$name" --format folded --time ,+0 -o - 2>/dev/null)
		assert_matches "$stacks" ';main;on_order;rebuild_index;.*;compare_prices [0-9]+$'
		assert_matches "$stacks" ';main;on_order;wait_for_feed;.*nanosleep [0-9]+$'
		assert_equal "$(grep ';on_order' <<<"$stacks" | grep -cv ';main;on_order[; ]' || true)" 0 \
			"$name: stacks with on_order in the wrong place"
		assert_json "$(report_of $name)" '.coverage.call | .held_ns == .to_ns - .from_ns'
	done
	assert_json "$(report_of small)" '.from_ns as $first | .coverage |
		(.holes | any(.reason == "overwritten" and (.to_ns - $first | fabs) < 1e7)) and
		(.call | .held_ns < ([.to_ns - $first, 0] | max) + 1e7 and .needs_buffer_size > 32768)'
}

test_bursts_and_idle_time() {
	local name
	executed_guest <<-'END'
		mkfifo orders finished
		exec 3<>orders 4<>finished
		taskset 2 bursts orders >finished &
		worker=$!
		taskset -p 1 $$ >/dev/null
		burst() {
			echo "$1" >&3
			read -r _ <&4
		}
		start() {
			start_recording -e intel_pt//u "$@"
			taskset -ap 1 "$recorder" >/dev/null
		}
		burst 1

		# The gauge follows each burst to within a PSB period, and each change from busy to idle.
		start -C 1 -o ring
		for round in 1 2 3 4 5 6; do
			burst $((20 + 7 * round))
			before=$(written 1)
			status=$(auxtop status --json ring)
			assert_json "$status" --argjson before "$before" --argjson after "$(written 1)" '
				.buffers[0] | .fill * .size >= ([$before, .size] | min) - 20000 and
				.fill * .size <= $after + 20000'
		done
		for round in 1 2 3; do
			echo 3000 >&3
			wait_until status_is ring '.buffers[0] | .state == "tracing" and .bytes_per_s > 1000000' &
			watcher=$!
			while read -r _ <&4 && ! has_ended $watcher; do echo 3000 >&3; done
			wait $watcher
			wait_until status_is ring '.buffers[0] | .wrapped and .bytes_per_s < 500000'
		done
		stop_recording

		fill() {
			start -C 1 --buffer 1M --trigger fill:50% -Se --level 1 -o /out/fill
			for round in $(seq 60); do
				burst 40
				nap 0.05
			done
			stop_recording
		}
		count_executed fill fill

		# Each snapshot is taken in the middle of a burst.
		three() {
			name=$1
			shift
			start --buffer 32M --level 1 -o "/out/$name" "$@"
			for round in 1 2 3; do
				echo 1000 >&3
				signal_snapshot
				read -r _ <&4
			done
			auxtop snap "/out/$name" >/dev/null
			stop_recording
		}
		count_executed cpu three cpu -C 1
		count_executed process three process -p $worker
		count_executed frozen three frozen -p $worker --freeze
	END
	assert_json "$("$AUXTOP" ls --json out/fill)" \
		'(map(select(.trigger == "fill")) | length >= 4) and all(.[].buffers[]; .lost_bytes == 0)'
	assert_equal "$(calls_of fill sort_table)" 2400
	assert_equal "$(report_of fill | jq '.gaps | add')" 0 gaps
	assert_equal "$(calls_of cpu sort_table) $(report_of cpu | jq '.gaps | add')" "3000 0" "calls and gaps"
	for name in process frozen; do
		assert_json "$(report_of $name)" --argjson truth "$(<"out/$name.truth")" '
			(.functions[] | select(.name == "sort_table")) as $row | .total == $truth and
			.gaps.no_code + .gaps.bad == 0 and ($row.calls == 3000 or .gaps.missing > 0)'
		assert_lacks "$("$AUXTOP" export "out/$name" --format folded -o - 2>/dev/null |
			grep -E 'sort_table;.*sort_table|compare;' || true)" ';'
	done
}

test_the_demo_opens_on_real_calls() {
	[[ $(uname -m) == x86_64 ]] || skip "executed trace needs an x86-64 machine"
	need_decoder libipt
	need_guest
	WAIT_LIMIT=300
	screen_start 80x24 "$ROOT/scripts/demo" ring
	screen_wait '[0-9] laps'
	screen_shows 'Emulated Intel PT' || fail "the screen does not say that it is emulated"
	screen_resize 100x30
	screen_wait '^auxtop .{85,} tracing$'
	screen_keys s
	screen_wait '#[0-9]+ .* key '
	screen_keys q
	screen_wait_exit 0
	assert_json "$("$AUXTOP" report ring --json 2>/dev/null)" \
		'any(.functions[]; .name == "parse_order" and .calls > 0) and .gaps.bad + .gaps.no_code == 0'
}
