# Unattended recordings: detached, driven by scripts, and watched by monitoring tools.

test_detach_attach_twice_tune_hang_up_and_stop() {
	local pid
	need_perf_events
	need tmux
	# The terminal that started it goes away.
	screen_start 80x24 sh -c '"$0" record -g --detach -o ring -- sh -c "echo from CMD; exec \"\$0\"" "$1"; echo status $?; sleep 600' \
		"$AUXTOP" "$PROGRAMS/busy"
	screen_wait 'status 0'
	pid=$("$AUXTOP" status --json ring | jq .pid)
	screen_tmux kill-server

	screen_start 100x30 "$AUXTOP" attach ring
	screen_wait 'buffer 4M'
	screen_tmux new-session -d -s other -x 100 -y 30 "$AUXTOP attach ring"
	other_shows() { [[ $(screen_text -t other) == *"$1"* ]]; }
	wait_until other_shows 'buffer 4M'
	screen_tmux send-keys -t other +
	wait_until other_shows 'buffer 8M'
	screen_tmux kill-session -t other
	screen_wait 'buffer 8M'
	screen_wait '^ *[01] .*[0-9]%'
	screen_keys s
	wait_until status_is ring '.saved == 2'
	screen_keys Tab Tab
	screen_wait 'output +from CMD'
	screen_keys q
	screen_wait_exit 0
	status_is ring '.state == "tracing" and .buffer_size == 8388608'

	screen_tmux kill-server
	screen_start 100x30 "$AUXTOP" attach ring
	screen_wait 'buffer 8M'
	"$AUXTOP" stop ring
	screen_wait_exit 0
	wait_until has_ended "$pid"
	assert_json "$("$AUXTOP" ls --json ring)" '[.[].trigger] == ["resize", "key"]'
	assert_refused 1 'cannot run' 'its name' "$AUXTOP" record --detach -- no-such-program
}

test_stuck_and_foolish_clients_delay_nobody() {
	need_perf_events
	need perl
	start_recording -o ring -- sleep 600
	perl -MIO::Socket::UNIX -e '
		$| = 1;
		sub client { IO::Socket::UNIX->new(Peer => "ring/control.sock") or die $! }
		for my $line ("nonsense\n", "{\"command\":\"set\",\"settings\":[7]}\n", "x" x 5000,
			"{\"command\":\"set\",\"settings\":\"buffer=8M\"}\n", "{\"command\":\"snap\",\"whole\":1}\n") {
			my $client = client();
			print $client $line;
			print scalar <$client>;
		}
		my @silent = map { client() } 1 .. 200;
		print { $_ } "{\"command\":\"watch\"}\n" for my @deaf = map { client() } 1 .. 20;
		print "stuck\n";
		sleep 600' >clients &
	wait_until grep -q stuck clients
	assert_equal "$(grep -c '"ok":false' clients)" 5
	assert_status 2 "$AUXTOP" status --json --prometheus ring
	"$AUXTOP" snap ring
	"$AUXTOP" stop ring
}

# send_perf_command WORD: as perf's manual does it.
send_perf_command() {
	local ack
	echo "$1" >&7
	read -r -t 30 ack <&8
	assert_equal "$ack" ack
}

test_perfs_control_protocol() {
	local spec
	need_perf_events
	mkfifo ctl ack
	exec 7<>ctl 8<>ack
	for spec in fifo:ctl,ack fd:7,8; do
		start_recording -D -1 --control $spec -o ring -- "$PROGRAMS/busy"
		send_perf_command ping
		status_is ring '.state == "paused" and all(.buffers[]; .fill == 0)'
		send_perf_command enable
		wait_until status_is ring '.state == "tracing" and any(.buffers[]; .fill > 0)'
		send_perf_command disable
		status_is ring '.state == "paused"'
		send_perf_command snapshot
		assert_json "$("$AUXTOP" ls --json ring)" 'length == 1 and .[0].trace_bytes > 0'
		send_perf_command stop
		wait "$recorder"
		rm -r ring
	done
	assert_refused 1 'not a FIFO' mkfifo "$AUXTOP" record --control fifo:missing
	assert_refused 1 'descriptor 99 is not open' exec "$AUXTOP" record --control fd:99
}

test_on_snapshot_gets_its_variables_and_stalls_nothing() {
	local ring='ring; touch spliced'
	need_perf_events
	mkfifo gate
	start_recording -o "$ring" --on-snapshot '
		read -r _ <gate
		cp "$AUXTOP_FILE" "copy-$AUXTOP_ID-$AUXTOP_TRIGGER"
		echo no room; exit 3' -- sleep 600
	"$AUXTOP" snap "$ring"
	"$AUXTOP" snap "$ring"
	echo >gate
	wait_until grep -q 'status 3 for snapshot 1: no room' record.log
	echo >gate
	stop_recording
	cmp copy-2-command "$ring/00000002.data.zst"
	[[ ! -e spliced ]] || fail 'a fact was run as a command'
}

test_prometheus_accepts_the_metrics() {
	local ring="odd \"ring\\"
	need_perf_events
	[[ -x $BUILD/promtool ]] || skip 'promtool is not installed'
	start_recording --trigger every:1h -o "$ring" -- "$PROGRAMS/busy"
	"$AUXTOP" snap "$ring"
	"$AUXTOP" status --prometheus "$ring" >auxtop.prom
	stop_recording
	"$BUILD/promtool" check metrics <auxtop.prom
	assert_contains "$(<auxtop.prom)" 'auxtop_snapshots_saved_total{ring="odd \"ring\\"} 1'
	assert_matches "$(<auxtop.prom)" '^auxtop_buffer_size_bytes\{.*,cpus="0"\} [0-9]+$'
	assert_matches "$(<auxtop.prom)" '^auxtop_trigger_fired_total\{.*,trigger="every:1h"\} 0$'
}

test_the_systemd_unit() {
	local unit=$ROOT/dist/systemd/auxtop@.service capabilities
	need_root
	need_perf_events
	need perl setpriv systemd-analyze
	cp "$AUXTOP" .
	sed "s|^ExecStart=auxtop|ExecStart=$PWD/auxtop|" "$unit" >auxtop@test.service
	assert_status 0 systemd-analyze verify --man=no ./auxtop@test.service
	assert_lacks "$stderr" auxtop@

	# The unit's capabilities are enough, and systemd is notified of readiness.
	chmod 777 . ..
	perl -MIO::Socket::UNIX -e '$| = 1; umask 0;
		my $socket = IO::Socket::UNIX->new(Local => "notify", Type => SOCK_DGRAM) or die $!;
		print "$_\n" while $socket->recv($_, 100) // 0 or length' >told &
	wait_until test -S notify
	cp "$BUILD"/tests/triggers/{orders,liborders.so} .
	capabilities=$(sed -n 's/^AmbientCapabilities=//p' "$unit" | sed 's/CAP_/+/g; s/ /,/g' | tr '[:upper:]' '[:lower:]')
	NOTIFY_SOCKET=$PWD/notify setpriv --reuid 65534 --regid 65534 --clear-groups \
		--inh-caps "$capabilities" --ambient-caps "$capabilities" ./auxtop record -a -e cpu-clock:u --keep 4M \
		--trigger "call:on_order@$PWD/liborders.so" --max-firings 1 -o ring &
	wait_until grep -q READY=1 told
	./orders 4
	wait_until status_is ring '.saved == 1 and .triggers[0].method == "uprobe"'
	"$AUXTOP" stop ring
	wait_until grep -q STOPPING=1 told
}
