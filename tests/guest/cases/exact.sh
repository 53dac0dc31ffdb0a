# Snapshot mode on each kind of hardware: each byte is saved once or counted as lost.

# unpack RING: its snapshots as 1.data, 2.data, ...
unpack() {
	local file number=0
	rm -f ./*.data
	for file in "$1"/*.data.zst; do
		zstd -qd "$file" -o $((++number)).data
	done
}

# total FIELD FILE...: one figure of cellcheck's last line.
total() {
	cellcheck "${@:2}" | sed -n "s/^total.* $1=\([0-9]*\).*/\1/p"
}

guests test_three_signals_after_a_wrap all
test_three_signals_after_a_wrap() {
	need_perf
	guest <<-'END'
		for mode in pt spe etr trbe; do
			fakeaux mode=$mode rate=16777216
			start_recording -e "$(event_for $mode)" -a --buffer 2M -o /out/$mode
			wait-written 3000000 0
			wait-written 3000000 1
			# So slow that no delay in a copy costs a tenth of the buffer.
			set_parameter rate 131072
			signal_snapshot
			usleep 30000
			signal_snapshot
			usleep 30000
			signal_snapshot
			stop_recording
		done
	END
	local mode list cpu
	for mode in pt spe etr trbe; do
		list=$("$AUXTOP" ls --json "out/$mode")
		assert_json "$list" 'length == 3 and all(.trigger == "signal")'
		assert_json "$list" '.[0].buffers | all(.wrapped and .lost_bytes > 0 and .bytes > 0.9 * .size)'
		assert_json "$list" '[.[1:][].buffers[]] | all(.lost_bytes == 0 and .certainty == "exact")'
		unpack "out/$mode"
		assert_equal "$(total missing ./*.data)" 0 "$mode: missing"
		assert_equal "$(total dup ./*.data)" "$(jq '[.[].buffers[].repeated_bytes] | add' <<<"$list")" \
			"$mode: repeats"
		# Only PT needs a lead-in, and the model has a sync point every 2,064 bytes.
		assert_json "$list" --arg mode "$mode" \
			'all(.[].buffers[]; .repeated_bytes <= if $mode == "pt" then 2064 else 0 end)'
		for cpu in 0 1; do
			"$AUXTOP" export "out/$mode" --format raw --cpu $cpu -o - | cellcheck -s - >/dev/null
		done
		assert_equal "$(perf script -D -i 2.data 2>&1 | grep -c 'PERF_RECORD_AUXTRACE ')" \
			"$(total chunks 2.data)" "$mode: records that perf finds"
	done
}

test_losses_agree_with_the_truth() {
	need_perf
	guest <<-'END'
		# check MODE CERTAINTY: snapshots before a wrap, after many, and cut by -S.
		check() {
			start_recording -e "$(event_for "$1")" -C 1 --buffer 1M ${3:+--freeze} -o "/out/$1$3"
			auxtop snap "/out/$1$3"
			wait_for_more 3500000 1
			auxtop snap "/out/$1$3"
			auxtop set "/out/$1$3" snapshot=48000
			wait_for_more 100000 1
			assert_bytes_add_up "/out/$1$3" "$2"
			assert_json "$(auxtop ls --json "/out/$1$3")" '.[2].buffers[0] |
				.bytes <= 48000 and .bytes > 47900 and .lost_bytes >= 52000'
			stop_recording
		}
		for mode in spe trbe; do
			fakeaux mode=$mode
			check $mode exact ''
			assert_json "$(auxtop ls --json /out/$mode)" '.[1].buffers[0].laps >= 3'
		done
		for mode in pt etr bts; do
			fakeaux mode=$mode
			check $mode at_least ''
		done
		# A loop leaves the buffer looking the same after a lap, but for the timestamps.
		fakeaux mode=pt loop=1
		check pt at_least -loop
		assert_json "$(auxtop ls --json /out/pt-loop)" '.[1].buffers[0] |
			.certainty == "at_least" and .lost_bytes > 0 and .bytes == 1048576'
		fakeaux mode=bts loop=1
		start_recording -e intel_bts//u -C 1 --buffer 64K -o /out/bts-loop
		wait_for_more 200000 1
		auxtop snap /out/bts-loop
		wait_for_more 200000 1
		assert_bytes_add_up /out/bts-loop unknown
		stop_recording

		# With no lap between two snapshots, PT is exact too.
		fakeaux mode=pt rate=262144
		start_recording -e intel_pt//u -a -S8K --buffer 16M -o /out/pt-exact
		wait_for_more 50000 1
		auxtop snap /out/pt-exact
		assert_bytes_add_up /out/pt-exact exact
		auxtop snap --whole /out/pt-exact
		assert_json "$(auxtop ls --json /out/pt-exact)" --argjson truth "$(written)" \
			'.[2].trace_bytes == $truth and
			([.[].buffers[] | .bytes - .repeated_bytes] | add) == $truth'
		stop_recording
	END
	local ring
	for ring in spe trbe pt etr bts pt-exact; do
		unpack "out/$ring"
		cellcheck ./*.data >/dev/null || fail "$ring: $(cellcheck ./*.data)"
	done
	unpack out/bts
	assert_status 0 perf script -D -i 2.data
	assert_contains "$stdout" 'Intel BTS data'
}

guests test_threads_and_sinks amd64/6.1 arm64/6.12
test_threads_and_sinks() {
	need_perf
	guest <<-'END'
		# Per-task events publish at each switch, and move between the CPUs' buffers.
		for mode in spe trbe; do
			fakeaux mode=$mode
			start_recording -e "$(event_for $mode)" --buffer 256K -o /out/task-$mode -- threads 3
			wait_until has_thread "$(xargs </proc/$recorder/task/$recorder/children)" worker-2
			wait-written 600000
			auxtop snap /out/task-$mode
			assert_bytes_add_up /out/task-$mode exact
			stop_recording
		done

		fakeaux mode=pt rate=131072
		start_recording -e intel_pt//u --per-thread -o /out/thread -- busy
		wait-written 20000
		assert_bytes_add_up /out/thread exact
		assert_json "$(auxtop ls --json /out/thread)" \
			'.[0].buffers | length == 1 and .[0].cpu == null and .[0].tid > 0'
		stop_recording

		fakeaux mode=etr shared=1 rate=65536 first_trace_id=3
		start_recording -e cs_etm/@tmc_etr0/u -a -o /out/shared
		assert_json "$(auxtop status --json /out/shared)" \
			'.buffers | length == 1 and (.[0] | .cpu == null and .cpus == "0-1" and .name == "tmc_etr0")'
		auxtop snap /out/shared
		auxtop snap /out/shared
		stop_recording
		uname -r >/out/release

		fakeaux mode=etf
		start_recording -e cs_etm//u -a -o /out/etf
		wait-written 100000
		auxtop snap /out/etf
		assert_json "$(auxtop ls --json /out/etf)" '.[0].buffers[0] |
			.bytes == 65536 and .wrapped and .certainty == "at_least" and .lost_bytes > 0'
		stop_recording

		fakeaux mode=spe cpumasks=0:1 rate=1048576
		start_recording -e arm_spe/period=148576/u -a -o /out/two
		wait-written 1000 0
		wait-written 1000 1
		assert_equal "$(sed -n 's/^pmu=\([a-z_0-9]*\) cpu=\([01]\) .* period=\([0-9]*\) .*/\1 \2 \3/p' \
			/proc/fakeaux-events | sort -u | xargs)" 'arm_spe_0 0 148480 arm_spe_1 1 148480'
		assert_contains "$(cat record.log)" 'period 148576 is rounded to 148480'
		assert_bytes_add_up /out/two exact
		stop_recording

		# A PMU that auxtop has never heard of, whatever its head does.
		for mode in spe trbe; do
			fakeaux mode=$mode name=novel rate=1048576
			on_cpu 1 start_recording -e novel// -C 1 --buffer 512K -o /out/novel-$mode
			wait-written 1300000 1
			assert_bytes_add_up /out/novel-$mode exact
			assert_json "$(auxtop ls --json /out/novel-$mode)" \
				'.[0] | .source == "novel" and .undecodable != null and .trace_bytes == 524288'
			stop_recording
			assert_contains "$(cat record.log)" 'cannot be decoded'
		done

		fakeaux mode=trbe registers=none
		auxtop record -e cs_etm//u -C 1 --duration 20ms -o /out/bare 2>record.log
		assert_matches "$(cat record.log)" 'cannot be decoded: .*trcidr0'
	END
	local ring options
	for ring in task-spe task-trbe thread shared etf two novel-spe novel-trbe bare; do
		unpack "out/$ring"
		cellcheck ./*.data >/dev/null || fail "$ring: $(cellcheck ./*.data)"
		# perf insists on decoding unless told not to, and these have no format that it knows.
		case $ring in novel-* | bare) options=(--no-itrace) ;; *) options=() ;; esac
		perf script -D "${options[@]}" -i 1.data >"$ring.txt" 2>&1 ||
			fail "perf refuses $ring: $(tail -5 "$ring.txt")"
	done
	"$AUXTOP" export out/shared --format raw -o - | cellcheck -s - >/dev/null
	assert_matches "$(<task-spe.txt)" 'PERF_RECORD_SWITCH (IN|OUT)'
	assert_matches "$(<task-spe.txt)" 'PERF_RECORD_COMM: worker-2:'
	assert_matches "$(<two.txt)" 'ARM SPE data'
	assert_matches "$(<task-trbe.txt)" 'TRCDEVARCH'
	# Only 6.12 announces trace IDs; before that they follow from the CPU's number.
	if [[ $(<out/release) == 6.1.* ]]; then
		assert_equal "$(awk '/TRCTRACEIDR/ { print $2 }' shared.txt | xargs)" '10 12'
	else
		assert_equal "$(awk '/TRCTRACEIDR/ { print $2 }' shared.txt | xargs)" '3 5'
	fi
}

test_a_snapshot_stops_the_trace_three_times_or_freezes_it() {
	guest <<-'END'
		# stops ARG...: how often one snapshot of a full buffer stopped the trace.
		stops() {
			start_recording -e "$(event_for "$mode")" -C 1 --buffer 1M -o ring "$@"
			wait-written 1300000 1
			set_parameter rate 65536
			before=$(pauses | wc -l)
			auxtop snap ring >/dev/null
			echo $(($(pauses | wc -l) - before))
			# It records its own pause, which is never less than the driver saw.
			assert_json "$(auxtop ls --json ring)" --argjson ms \
				"$(pauses | tail -n +$((before + 1)) | awk '{ sum += $9 } END { print sum }')" \
				'.[-1] | .pause_ns >= $ms * 1e6 and .trace_bytes > 0.9 * 1048576'
			stop_recording
			set_parameter rate 4194304
		}
		for mode in pt spe trbe; do
			fakeaux mode=$mode rate=4194304
			stops >counts
			stops --freeze >>counts
			assert_equal "$(xargs <counts)" '3 1' "$mode: stops"
		done
	END
}

test_a_stalled_copier_tears_nothing() {
	need_perf
	guest <<-'END'
		taskset -p 1 $$ >/dev/null
		# check NAME CERTAINTY MODE [PARAMETER]: stops the recorder ever later after a request,
		# for less than a lap of 128 ms or for more.
		check() {
			fakeaux mode="$3" rate=0,2097152 ${4:-}
			start_recording -e "$(event_for "$3")" -C 1 --buffer 256K --whole -o "/out/$1"
			for wait in 0 0 1 1 2 2 3 3 4 4 5 6; do
				kill -USR2 "$recorder"
				[ $wait = 0 ] || nap 0.000$((wait + 2))
				kill -STOP "$recorder"
				nap 0.$((wait % 2))5
				kill -CONT "$recorder"
				nap 0.05
			done
			assert_bytes_add_up "/out/$1" "$2"
			stop_recording
		}
		check pt at_least pt
		check loop at_least pt loop=1
		check spe exact spe
		check trbe exact trbe
	END
	local ring file
	for ring in pt spe trbe loop; do
		unpack "out/$ring"
		cellcheck ./*.data >/dev/null || fail "$ring: $(cellcheck ./*.data)"
	done
	# A loop's cells have no numbers, but a torn copy would have its timestamps out of order.
	for file in ./*.data; do
		perf script -D -i "$file" 2>/dev/null | awk 'NF > 1 && $(NF - 1) == "TSC" { printf "%20s\n", $NF }' >stamps
		[[ ! -s stamps ]] || LC_ALL=C sort -cu stamps
		cat stamps >>all-stamps
	done
	assert_between "$(wc -l <all-stamps)" 500 1e9 timestamps
}

test_driver_faults() {
	guest <<-'END'
		fakeaux mode=spe rate=262144
		start_recording -e arm_spe//u -C 1 --buffer 16M -o /out/fault
		wait_for_more 10000 1
		set_parameter collide_cpu 1
		set_parameter truncate_cpu 1
		wait_until grep -q fault /proc/fakeaux
		wait_for_more 10000 1
		auxtop snap /out/fault
		assert_json "$(auxtop ls --json /out/fault)" '.[0].buffers[0] |
			.flags.truncated == 1 and .flags.partial == 1 and .flags.collision == 1 and
			.certainty == "at_least" and .lost_bytes == 5'
		stop_recording

		# The data area overflows while auxtop is stopped, and laps go unannounced.
		fakeaux mode=spe rate=16777216
		start_recording -e arm_spe//u -C 1 -m 1,16K -o /out/blind
		auxtop snap /out/blind
		kill -STOP "$recorder"
		wait_for_more 3000000 1
		kill -CONT "$recorder"
		assert_bytes_add_up /out/blind at_least
		assert_json "$(auxtop ls --json /out/blind)" '.[1].buffers[0].flags.lost_records > 0'
		stop_recording

		fakeaux mode=etr shared=1 busy=1
		start_recording -e cs_etm//u -a -o /out/busy
		wait_until status_is /out/busy '.buffers[0].state == "stopped"'
		set_parameter busy 0
		wait-written 1000
		stop_recording
		assert_contains "$(cat record.log)" 'driver has stopped'
	END
	unpack out/fault
	cellcheck -s 1.data >/dev/null
	unpack out/blind
	cellcheck ./*.data >/dev/null
}
