# How far "holds" and the rate are from the model's ground truth, and what watching costs the trace.
# One CPU writes 64 MiB/s into a 4 MiB buffer, so it laps about five times between two readings.

guest <<-'END'
	for mode in pt spe trbe etr bts; do
		fakeaux mode=$mode rate=0,67108864
		start_recording -e "$(event_for $mode)" -C 1 -o ring
		taskset -ap 1 "$recorder" >/dev/null
		taskset -p 1 $$ >/dev/null
		for _ in 1 2 3 4 5; do auxtop status ring >/dev/null && usleep 300000; done
		for _ in $(seq 60); do
			before=$(progress 1)
			usleep 200000
			status=$(auxtop status --json ring)
			echo "{\"before\":$before,\"after\":$(progress 1),\"status\":$status}"
		done >/out/$mode.json
		pauses >/out/$mode.pauses
		kill -KILL "$recorder"
		wait "$recorder" 2>/dev/null || true
	done
END

echo 'The gauge at 64 MiB/s: error against the ground truth, over 60 readings'
printf '%-6s %-11s %13s %13s %13s %8s %10s\n' source gauge 'holds median' 'holds p95' 'rate p95' \
	unknown 'stops/s'
for mode in pt spe trbe etr bts; do
	jq -rs --arg mode "$mode" --argjson stops "$(wc -l <"out/$mode.pauses")" '
		def error($truth): (. / $truth - 1 | fabs) * 100;
		def at($share): sort | .[(length - 1) * $share | ceil] // "-";
		(.[-1].status.elapsed_ns / 1e9) as $seconds |
		map(((.after[1] - .before[1]) * 1e9 / (.after[0] - .before[0])) as $rate |
			.status.buffers[0] | .size as $size |
			{ gauge, holds: (.holds_ns | if . then error($size * 1e9 / $rate) else null end),
			  rate: (.bytes_per_s // 0 | error($rate)) }) |
		[.[].holds | values] as $holds |
		[$mode, .[0].gauge, ($holds | at(0.5), at(0.95)), (map(.rate) | at(0.95)),
			length - ($holds | length), $stops / $seconds] | @tsv' "out/$mode.json" |
		awk '{ printf "%-6s %-11s %12.1f%% %12.1f%% %12.1f%% %8d %10.1f\n", $1, $2, $3, $4, $5, $6, $7 }'
done
