# What each kind of trigger costs the program for a hit, and how long after it the snapshot is taken.
# It runs on this machine, with sampled stacks, and needs root.

need_root
cp "$AUXTOP" "$BUILD/tests/triggers/hitter" .
chmod 777 . ..

# record WHO TRIGGER ARG...: tracefs is mounted for this command alone.
record() {
	local who=()
	[[ $1 == root ]] || who=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	rm -rf ring
	unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"' - \
		"${who[@]}" ./auxtop record -q -g -e cpu-clock:u -F 99 -o ring --trigger "$2" "${@:3}" 2>/dev/null
}

# row TITLE WHO TRIGGER OPTION...
row() {
	local cost _
	cost=$(for _ in 1 2 3 4 5; do record "$2" "$3" "${@:4}" --warm-up 1h -- ./hitter 20000 0; done | median)
	cost=$(awk -v ns=$((cost - bare)) 'BEGIN { printf "%.1f", ns / 1000 }')
	record "$2" "$3" "${@:4}" -- ./hitter 40 50000 >/dev/null
	./auxtop ls --json ring | jq -r --arg title "$1" --arg cost "$cost" '
		map(([.buffers[].to_ns | values] | max // empty) - .time_ns) | sort |
		[$title, $cost, .[length / 2 | floor] / 1000, .[length * 0.95 | floor] / 1000] | @tsv' |
		awk -F '\t' '{ printf "%-26s %10s %14.0f %11.0f\n", $1, $2, $3, $4 }'
}

bare=$(for _ in 1 2 3 4 5; do record root exit -- ./hitter 20000 0; done | median)
echo "Triggers on $(uname -m), Linux $(uname -r): microseconds; a bare call takes $bare ns"
printf '%-26s %10s %14s %11s\n' trigger 'per hit' 'delay median' 'delay p95'
row 'call, uprobe' root call:hit --probe uprobe
row 'call, breakpoint' nobody call:hit
row 'slow, uprobes' root slow:1ns:hit --probe uprobe
row 'slow, breakpoints' nobody slow:1ns:hit
row tracepoint root tracepoint:syscalls:sys_enter_getppid
