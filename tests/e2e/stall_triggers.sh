# The loop:, syscall:, runqueue: and stuck: triggers, on this machine's own kernel. The thresholds
# are long, because a busy machine stalls every program for tens of milliseconds.
# shellcheck source=tests/stacks/lib.sh
. "$ROOT/tests/stacks/lib.sh"

SMALL=(-e cpu-clock:u -F 200 --buffer 256K -o ring)

# start_loop LAUNCHER...: starts event_loop, sets $loop to its pid, and lets it take commands.
start_loop() {
	need_root
	need_perf_events
	cp "$BUILD/tests/triggers/event_loop" .
	mkfifo commands answers
	exec 3<>commands 4<>answers
	"$@" ./event_loop <commands >answers 3>&- 4>&- &
	loop=$!
	ask use 0
}

# ask COMMAND NUMBER: sets $took to the nanoseconds that it took.
ask() {
	echo "$*" >&3
	read -r -t 60 took <&4
}

# wait_for_firings COUNT [INDEX]: also checks that there are no more.
wait_for_firings() {
	wait_until status_is ring ".triggers[${2:-0}].fired >= $1 and .saved >= $1"
	status_is ring ".triggers[${2:-0}].fired == $1" || fail "not $1 firings: $("$AUXTOP" ls ring)"
}

assert_newest() {
	assert_json "$("$AUXTOP" ls --json ring | jq '.[-1]')" "$1"
}

# assert_stall ID FILTER
assert_stall() {
	assert_json "$("$AUXTOP" explain --json --id "$1" ring | jq '.stalls[0]')" "$2"
}

is_in_state() {
	grep -q "^State:.$2" "/proc/$1/status"
}

test_a_slow_turn_fires_with_every_kind_of_poll() {
	local kind
	start_loop env
	# It has been blocked for longer than the threshold when it first returns.
	start_recording "${SMALL[@]}" -p $loop --trigger loop:200ms
	sleep 0.25
	for kind in 0 1 2 3 4; do
		ask use $kind
		ask sleep $((210 + kind))
		wait_for_firings $((kind + 1))
		assert_newest ".trigger == \"loop\" and .trigger_tid == $loop and .whole and
			.call_ns >= $took and (.detail | test(\"^loop turn took [0-9.]+ m?s$\"))"
	done
	status_is ring '.triggers[0] | .hits >= 10 and .longest_ns > 210e6 and
		([.durations[].calls] | add) == .hits'
	# A thread that never polls again has no turn to end.
	ask use 5
	ask sleep 250
	stop_recording
	assert_json "$("$AUXTOP" ls --json ring)" 'length == 5'
}

test_an_idle_pool_does_not_fire_and_a_loop_that_waits_for_a_lock_does() {
	local pid
	need_root
	need_perf_events
	need /usr/bin/python3
	mkfifo commands
	exec 3<>commands
	/usr/bin/python3 -c 'if True:
		import concurrent.futures, select, sys, threading, time
		def job(): select.select([], [], [], 0)
		def loop():
			print(threading.get_native_id(), flush=True)
			select.select([sys.stdin], [], [])
			for _ in range(3):
				pool.submit(job).result()
				threading.Event().wait(0.3)
			job()
		pool = concurrent.futures.ThreadPoolExecutor(1)
		thread = threading.Thread(target=loop)
		thread.start()
		time.sleep(600)' <commands >tid 3>&- &
	pid=$!
	wait_until test -s tid
	start_recording "${SMALL[@]}" -p $pid --trigger loop:200ms
	# The loop shows what it is by waiting in select for a second.
	sleep 1
	echo >&3
	wait_for_firings 1
	assert_newest ".trigger_tid == $(<tid) and .call_ns > 900e6"
	status_is ring '.triggers[0].reason | test("^thread [0-9]+ .* left out")'
	stop_recording
}

test_a_go_program_has_no_loop_and_the_user_is_told() {
	local pid go=$BUILD/tests/triggers/goroutines
	need_root
	need_perf_events
	assert_status 0 "$AUXTOP" record "${SMALL[@]}" --trigger loop:1us -- "$go" 20 5000
	assert_matches "$stderr" 'a Go program has no event loop.*slow:'
	assert_json "$("$AUXTOP" ls --json ring)" 'all(.trigger != "loop")'
	# This one sleeps throughout, and so has no turn by which it could be noticed.
	"$go" 1 600000000 &
	pid=$!
	wait_until test "/proc/$pid/exe" -ef "$go"
	start_recording "${SMALL[@]}" -p $pid
	assert_status 0 "$AUXTOP" trigger ring loop:50ms
	assert_contains "$stderr" "process $pid is left out"
	stop_recording
}

test_system_calls_that_are_not_timed_count_as_cost() {
	start_loop env
	start_recording "${SMALL[@]}" -p $loop --trigger loop:1h --probe-budget 0.1%
	is_disarmed() {
		ask calls 1000000
		status_is ring '.triggers[0] | .disarmed_ns > 0 and .cost_ns > 1e6 and .hits < 50'
	}
	wait_until is_disarmed
	stop_recording
	start_recording "${SMALL[@]}" -p $loop --trigger loop:1h
	has_warned() {
		ask calls 1000000
		grep -q 'loop:1h slows each system call' record.log
	}
	wait_until has_warned
	stop_recording
}

test_slow_system_calls_fire_and_waiting_for_work_does_not() {
	start_loop env
	start_recording "${SMALL[@]}" -p $loop --trigger syscall:200ms
	sleep 0.25
	ask use 5
	sleep 0.25
	ask sleep 250
	ask lock 300
	wait_for_firings 1
	assert_newest ".trigger == \"syscall\" and .trigger_tid == $loop and .call_ns <= $took and
		(.detail | startswith(\"flock took\"))"
	# The second argument is LOCK_EX.
	assert_stall 1 '.what == "flock" and .causes[0].kind == "lock" and (.arguments[1] | tostring | test("^(0x)?2$"))'
	# The program's many other system calls are not taken for normal calls of flock.
	assert_stall 1 '(.normal.count // 0) <= 3'

	# A stop makes the kernel finish the sleep in restart_syscall.
	"$AUXTOP" trigger ring syscall:900ms:nanosleep,clock_nanosleep
	echo sleep 1000 >&3
	wait_until grep -qE 'nanosleep' /proc/$loop/wchan
	kill -STOP $loop
	wait_until is_in_state $loop T
	kill -CONT $loop
	read -r took <&4
	wait_for_firings 1 1
	wait_until status_is ring '.saved == 2'
	assert_newest ".call_ns <= $took and (.detail | startswith(\"clock_nanosleep took\"))"

	"$AUXTOP" trigger ring syscall:2ms
	ask read 64
	wait_until grep -q '(read took' record.log
	stop_recording
}

test_the_policies_and_the_histogram_serve_every_timed_trigger() {
	local spec
	need_decoder libcapstone
	start_loop env
	for spec in loop:1ns syscall:1ns:clock_nanosleep runqueue:1ns stuck:1ms:usleep between:1ns:usleep..fflush; do
		rm -rf ring
		start_recording "${SMALL[@]}" -p $loop --trigger $spec --max-firings 3 --keep-count 2 --keep-worst \
			--trigger-delay 1ms --cool-down 1ms
		is_spent() {
			ask sleep $((RANDOM % 30 + 5))
			status_is ring '.triggers[0].state == "spent"'
		}
		wait_until is_spent
		status_is ring '.triggers[0] | .fired == 3 and .hits >= 2 and ([.durations[].calls] | add) == .hits'
		stop_recording
		assert_json "$("$AUXTOP" ls --json ring)" "length == 2 and all(.trigger == \"${spec%%:*}\" and .call_ns > 0)"
	done
}

test_the_worst_turn_call_and_span_are_kept() {
	local spec ms
	need_decoder libcapstone
	start_loop env
	for spec in loop:5ms syscall:5ms:clock_nanosleep between:5ms:usleep..fflush; do
		rm -rf ring
		start_recording "${SMALL[@]}" -p $loop --trigger $spec --keep-count 1 --keep-worst
		for ms in 10 250 10; do
			ask sleep $ms
		done
		wait_until status_is ring '.triggers[0].fired >= 3'
		stop_recording
		assert_json "$("$AUXTOP" ls --json ring)" 'length == 1 and .[0].call_ns >= 250e6'
	done
}

test_a_starved_thread_fires() {
	local cpu hogs=-1
	need chrt taskset
	cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
	start_loop taskset -c "$cpu"
	start_recording "${SMALL[@]}" -p $loop --trigger runqueue:200ms
	ask sleep 250
	status_is ring '.triggers[0] | .fired == 0'
	# The hog wakes the loop, and keeps the CPU from it. That can take another try: the kernel
	# may lend the CPU to a starved thread, and other programs' wake-ups may overflow the records.
	hog_fires() {
		taskset -c "$cpu" chrt -f 1 bash -c 'echo use 0 >&3; end=$((${EPOCHREALTIME/./} + 250000))
			while ((${EPOCHREALTIME/./} < end)); do :; done' &
		hogs+=,$!
		read -r took <&4
		wait $!
		status_is ring '.triggers[0].fired > 0'
	}
	wait_until hog_fires
	wait_until status_is ring '.saved > 0'
	assert_newest ".trigger == \"runqueue\" and .trigger_tid == $loop and .call_ns > 200e6"
	assert_stall 1 ".causes[0] | .kind == \"runqueue\" and (.culprits[0].tid | IN($hogs))"
	stop_recording
}

test_the_whole_machine_fires_but_auxtop_does_not() {
	local tids
	start_loop env
	# auxtop's own threads exceed the last two thresholds all the time.
	start_recording "${SMALL[@]}" -a --trigger syscall:200ms:flock --trigger runqueue:1ns \
		--trigger syscall:1ns:ppoll,poll,fsync --cool-down 50ms
	tids=$(cd "/proc/$recorder/task" && printf '%s\n' * | jq -s -c .)
	wait_until status_is ring '.triggers[1].fired >= 5'
	"$AUXTOP" trigger --remove ring 2
	"$AUXTOP" trigger --remove ring 3
	lock_fires() {
		ask lock 300
		status_is ring '.triggers[0].fired > 0'
	}
	wait_until lock_fires
	stop_recording
	assert_json "$("$AUXTOP" ls --json ring)" \
		"any(.trigger_tid == $loop and .trigger == \"syscall\") and ([.[].trigger_tid] - $tids | length) == length"
}

test_dropped_records_and_a_budget_give_no_false_turn() {
	start_loop env
	start_recording "${SMALL[@]}" -p $loop --trigger loop:240ms
	kill -STOP "$recorder"
	ask storm 300
	kill -CONT "$recorder"
	has_lost() {
		ask storm 20
		status_is ring '.triggers[0].lost_records > 0'
	}
	wait_until has_lost
	status_is ring '.triggers[0] | .fired == 0 and .cost_ns > 0'
	stop_recording

	# A disarmed trigger stays so for at least 250 ms.
	start_recording "${SMALL[@]}" -p $loop --trigger loop:240ms --probe-budget 1%
	is_disarmed_twice() {
		ask storm 300
		status_is ring '.triggers[0].disarmed_ns > 600e6'
	}
	wait_until is_disarmed_twice
	status_is ring '.triggers[0].fired == 0'
	stop_recording
}

test_a_call_that_hangs_fires_once_while_it_runs() {
	local how
	need_decoder libcapstone
	start_loop env
	start_recording "${SMALL[@]}" -p $loop --trigger stuck:200ms:serve
	# It blocks, and then it spins. Each time, three nested calls are open.
	for how in 0 1; do
		echo serve $how >&3
		wait_for_firings $((how + 1))
		assert_newest ".trigger == \"stuck\" and .trigger_tid == $loop and .call_ns > 200e6 and
			(.detail | startswith(\"serve had not returned after \"))"
		kill -USR1 $loop
		read -r took <&4
	done
	assert_stall 1 '.last_stack | index("serve") and index("main")'
	wait_until status_is ring '.triggers[0] | .hits == 6 and .longest_ns > 200e6'
	# These calls are left by longjmp, and so pass no exit.
	ask serve 2
	ask sleep 400
	stop_recording
	assert_json "$("$AUXTOP" ls --json ring)" 'length == 2'
}

# A thread that has lost its CPU gives no such sample, and has a stack from that switch instead.
test_a_stuck_thread_that_is_running_is_sampled() {
	local count=0
	need_decoder libcapstone
	need_perf
	start_loop env
	start_recording "${SMALL[@]}" --call-graph dwarf -p $loop --trigger stuck:20ms:serve
	is_sampled() {
		echo serve 1 >&3
		wait_for_firings $((++count))
		kill -USR1 "$loop"
		read -r took <&4
		"$AUXTOP" export --waits ring -o "$count.data"
		perf script -i "$count.data" -F event,ip,sym | sed -n "/running-thread/,/^$/p" | grep -w main &&
			"$AUXTOP" explain --json --id "$count" ring | jq -e '.stalls[0].last_stack | index("main")'
	}
	wait_until is_sampled
	stop_recording
}

test_wrong_names_and_missing_privileges_are_refused() {
	need_root
	need setpriv
	assert_refused 2 "no system call 'fsynk'" "did you mean 'fsync'" \
		"$AUXTOP" record --trigger syscall:1s:read,fsynk -- true
	assert_refused 2 'does not return' tracepoint: "$AUXTOP" record --trigger syscall:1s:exit -- true
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || return 0
	cp "$AUXTOP" .
	chmod 777 . ..
	assert_refused 1 'needs root' sudo setpriv --reuid 65534 --regid 65534 --clear-groups \
		./auxtop record --trigger loop:1s -- true
}

test_tracefs_need_not_be_mounted() {
	need_root
	need_perf_events
	need unshare
	unshare -m sh -c 'mount -t tmpfs none /sys/kernel/tracing && mount -t tmpfs none /sys/kernel/debug
		exec "$@"' - "$AUXTOP" record "${SMALL[@]}" --trigger syscall:9ms:clock_nanosleep -- sleep 0.01
	assert_newest '.trigger == "syscall"'
}

# check_server PID QUICK STALL FUNCTION: QUICK and STALL are commands that make one request each.
# FUNCTION is where the stall spends its time.
check_server() {
	local round
	need_root
	need_perf_events
	wait_until "$2"
	start_recording -p "$1" --trigger loop:150ms -o ring
	for round in 1 2; do
		"$2"
		sleep 0.2
		"$3"
		wait_for_firings $round
	done
	stop_recording
	assert_json "$("$AUXTOP" ls --json ring)" 'length == 2 and all(.trigger == "loop")'
	# On a busy machine, waiting for a CPU may be the first cause.
	for round in 1 2; do
		assert_stall $round ".what == \"loop turn\" and any(.causes[] | select(.kind == \"running\") |
			select(.ns > 5e6) | .stack[]?; . // \"\" | test(\"$4\"))"
	done
}

fetch() {
	curl -s --noproxy '*' --unix-socket server.sock -o /dev/null "${@:2}" "http://localhost/$1"
}

fetch_quick() {
	fetch quick
}

fetch_stall() {
	fetch stall -u user:password
}

test_redis_gives_one_snapshot_for_each_stall() {
	need redis-cli
	ping() { redis-cli -s redis.sock ping >/dev/null; }
	run_script() {
		redis-cli -s redis.sock eval "local function now() local t = redis.call('time')
			return t[1] + t[2] / 1e6 end
			local from = now() while now() < from + 0.25 do for i = 1, 1e5 do end end" 0 >/dev/null
	}
	start_redis env
	check_server "$redis" ping run_script evalGenericCommand
}

test_the_workers_of_an_nginx_master_are_followed() {
	local master
	need "$BUILD/nginx" curl
	# Checking a password against this takes a million rounds of SHA-512.
	echo 'user:$6$rounds=1000000$salt$hash' >passwords
	cat >nginx.conf <<-END
		daemon off; user root; worker_processes 2; pid nginx.pid; error_log stderr crit;
		events {}
		http {
			access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
			uwsgi_temp_path .; scgi_temp_path .;
			server {
				listen unix:server.sock;
				location /quick { return 200; }
				location /stall { auth_basic on; auth_basic_user_file passwords; }
			}
		}
	END
	"$BUILD/nginx" -p "$PWD" -e stderr -c nginx.conf &
	master=$!
	# The second stall is in a worker that started during the recording.
	stall_and_reload() {
		local workers
		workers=$(pgrep -P "$master")
		fetch_stall
		kill -HUP "$master"
		for worker in $workers; do
			wait_until has_ended "$worker"
		done
	}
	check_server $master fetch_quick stall_and_reload crypt_r
}

test_node_gives_one_snapshot_for_each_stall() {
	need node curl
	node -e 'require("http").createServer((request, response) => {
		for (const end = Date.now() + 250; request.url == "/stall" && Date.now() < end;)
			require("crypto").pbkdf2Sync("password", "salt", 20000, 64, "sha512");
		response.end();
	}).listen("server.sock")' &
	# Unwinding ends inside parts of OpenSSL's hand-written SHA-512.
	check_server $! fetch_quick fetch_stall 'PBKDF2|sha512'
}
