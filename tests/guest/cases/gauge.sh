# The gauge against the model's ground truth, with CPUs at 0, 1 and 64 MiB/s.

test_gauge_matches_the_ground_truth() {
	guest -c 3 <<-'END'
		# The model's rate sags when the host is busy, so each reading is judged by the bytes
		# that the model counted around it, and a disturbed one is taken again.
		agrees() {
			before=$(progress "$1")
			auxtop status --json ring >status.json
			jq -e --argjson before "$before" --argjson after "$(progress "$1")" --argjson cpu "$1" '
				def near($truth): . != null and . >= 0.9 * $truth and . <= 1.1 * $truth;
				(($after[1] - $before[1]) * 1e9 / ($after[0] - $before[0] + 1)) as $rate |
				.buffers[$cpu] | '"$2" status.json >/dev/null
		}
		check() {
			(wait_until agrees "$@") || fail "$mode: $(jq -c ".buffers[$1]" status.json)"
		}
		for mode in pt spe trbe etr bts; do
			fakeaux mode=$mode rate=0
			start_recording -e "$(event_for $mode)" -a -o ring
			set_parameter rate 0,1048576,0
			wait-written 1200000 1
			set_parameter rate 0
			# ETR's truth and trace move only when it is flushed, which watching does once a second.
			check 1 '(.wrapped | not) and .laps == 0 and .state == "idle" and
				(.fill - $after[1] / .size | fabs) <= 0.05'
			set_parameter rate 0,1048576,67108864
			check 0 '.state == "idle" and .fill == 0 and .bytes_per_s == 0 and (.wrapped | not)'
			check 1 '.state == "tracing" and (.bytes_per_s | near($rate))'
			check 2 '.fill == 1 and .wrapped and .laps <= $after[1] / .size and
				(.bytes_per_s | near($rate)) and (.size as $size | .holds_ns | near($size * 1e9 / $rate))'
			case $mode in
			pt | spe | trbe) assert_equal "$(grep -c stop /proc/fakeaux || true)" 0 "$mode: stops" ;;
			esac
			kill -KILL "$recorder"
			wait "$recorder" || true
		done

		# With nobody watching, even a source that must be stopped to be gauged is left alone.
		fakeaux mode=etr
		start_recording -e cs_etm//u -a -o ring
		wait-written 10000000
		assert_equal "$(grep -c stop /proc/fakeaux || true)" 0 stops
		stop_recording
	END
}
