# usdt:, between:, Go functions and arguments. A uprobe is hit by every process that maps its file,
# so each test probes a copy.

SPAN=usdt:shop:order__start..usdt:shop:order__done

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

test_a_span_between_usdt_probes_of_a_stripped_program() {
	local kind tid ns
	need_uprobes
	strip -o spans "$BUILD/tests/triggers/spans"
	for kind in breakpoint uprobe; do
		read -r tid ns <<<"$("$AUXTOP" record -e cpu-clock:u --probe $kind --trigger-string 2 \
			--trigger "between:500ms:$SPAN" -o $kind -- ./spans 50 600)"
		assert_json "$("$AUXTOP" ls --json $kind)" "length == 1 and (.[0] | .trigger == \"between\" and
			.trigger_tid == $tid and .call_ns >= $ns and (.detail | startswith(\"order__start..order__done took\")))"
		# The program wipes the text as soon as the order is served.
		assert_json "$("$AUXTOP" explain --json $kind)" '.stalls[0] | .normal.count >= 50 and
			(.arguments | del(.[1])) == ["4242", "-7", "-300", null] and
			.argument_string == {number: 2, text: "SELECT \u001b[2J slow", truncated: false, late: false}'
		assert_contains "$("$AUXTOP" explain $kind)" 'Argument 2: "SELECT \x1b[2J slow"'
	done
	"$AUXTOP" record -e cpu-clock:u --trigger usdt:shop:order__start@spans --trigger-string 2 -o marks -- ./spans 2 0
	assert_json "$("$AUXTOP" ls --json marks)" 'length == 5 and all(.trigger == "usdt" and .call_ns == null)'
	assert_matches "$("$AUXTOP" explain marks --id 2)" \
		'order__start. Arguments: 1, .*, -7, -300, unknown. Argument 2.*(too late to be trusted|readable)'

	assert_refused 1 "no USDT probe 'shop:order-start'" "did you mean 'shop:order__start'" \
		"$AUXTOP" record --trigger usdt:shop:order-start -- ./spans 1 0
	assert_refused 1 "spans has no USDT probe 'shop:x'" 'trigger --list' \
		"$AUXTOP" record --trigger between:1s:usdt:shop:order__start..usdt:shop:x@spans -- ./spans 1 0
	assert_refused 2 'file must be named' 'each of the two points' \
		"$AUXTOP" record -a --trigger between:1s:a@spans..b
	assert_refused 2 trigger-string 12 "$AUXTOP" record --trigger-string 0 -- true
}

test_a_span_between_functions_and_from_one_pass_to_the_next() {
	need_uprobes
	cp "$BUILD/tests/triggers/spans" .
	"$AUXTOP" record -e cpu-clock:u --trigger between:500ms:serve..usdt:shop:order__done \
		--trigger between:500ms:main..pthread_join -o ring -- ./spans 3 600
	assert_equal "$("$AUXTOP" ls --json ring | jq -r '.[].detail | split(" ")[0]' | xargs)" \
		'serve..order__done main..pthread_join'
	assert_json "$("$AUXTOP" explain --json ring --id 1)" \
		'.stalls[0] | .arguments[0] == "4242" and .arguments[2] == "600" and .argument_string == null'
	cp "$BUILD/tests/triggers/hitter" .
	"$AUXTOP" record -e cpu-clock:u --trigger between:20ms:hit..hit -o laps -- ./hitter 4 30000
	assert_json "$("$AUXTOP" ls --json laps)" 'length == 3 and all(.call_ns > 30e6)'
}

test_usdt_probes_are_listed_and_set_on_the_screen() {
	need_uprobes
	need tmux
	cp "$BUILD/tests/triggers/spans" .
	screen_start 120x30 "$AUXTOP" -e cpu-clock:u -o ring -- ./spans 100000000 0
	screen_wait sampling
	assert_equal "$("$AUXTOP" trigger --list ring ORDER__ | xargs)" \
		'usdt:shop:order__done@spans usdt:shop:order__start@spans'
	assert_matches "$("$AUXTOP" trigger --list ring)" '^serve@spans$'
	assert_refused 2 'needs .DIR. SPEC' --help "$AUXTOP" trigger
	screen_keys t
	screen_wait 'No triggers'
	screen_keys a
	screen_wait '^▸ usdt:shop:order__done +spans'
	screen_keys Down Enter
	screen_wait 'Trigger: between:1ms:usdt:shop:order__start@spans..usdt:shop:order__done@spans'
	screen_keys Enter
	screen_wait 'FROM +CALLS +OR MORE +longest'
	screen_keys q
	screen_wait_exit 0
}

# Python passes these probes only while their semaphores are raised.
test_pythons_semaphores_are_raised_and_kill_lowers_them() {
	local pid address
	need_uprobes
	need /usr/bin/python3 setpriv
	cp /usr/bin/python3 "$AUXTOP" .
	chmod 777 . ..
	address=$(readelf -n python3 | grep -A1 'Name: gc__start' | sed -n 's/.*Semaphore: //p')
	semaphore_is() {
		(($(dd if="/proc/$pid/mem" bs=1 skip=$((address)) count=2 status=none | od -An -tu2) == $1))
	}
	mkfifo commands
	exec 3<>commands
	PYTHONHOME=/usr ./python3 -c 'if True:
		import gc, sys, time
		class Slow:
			def __del__(self): time.sleep(0.6)
		print("ready", flush=True)
		for line in sys.stdin:
			cycle = Slow(); cycle.self = cycle; del cycle; gc.collect()' <commands >answers 3>&- &
	pid=$!
	wait_until test -s answers
	start_recording -e cpu-clock:u -p $pid -o ring
	assert_status 0 "$AUXTOP" trigger ring between:500ms:usdt:python:gc__start..usdt:python:gc__done
	assert_contains "$stderr" 'has a semaphore'
	semaphore_is 1
	echo >&3
	wait_until status_is ring '.saved == 1 and .triggers[0].longest_ns > 600e6'
	kill -KILL "$recorder"
	wait "$recorder" || true
	wait_until semaphore_is 0

	assert_refused 1 'has a semaphore' 'leave out --probe breakpoint' \
		"$AUXTOP" record -p $pid --probe breakpoint --trigger usdt:python:gc__start
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || return 0
	assert_refused 1 'has a semaphore' 'need root' \
		as_nobody ./auxtop record -o user --trigger usdt:python:gc__start -- ./python3 -c pass
}

# The server's own log is the oracle. Its clock starts before the first probe, and is read just
# before the second. A busy machine can preempt it in between, so a query is repeated until it agrees.
test_postgresql_spans_agree_with_its_log() {
	local bin count=0
	need_uprobes
	need setpriv psql
	bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -1)
	need "$bin/postgres"
	cp "$bin/postgres" .
	chmod 777 . ..
	as_nobody "$bin/initdb" -D data -U test --no-sync --locale C >/dev/null
	as_nobody ./postgres -D data -k "$PWD" -h '' -c log_min_duration_statement=400 \
		-c log_line_prefix='%p ' 2>server.log &
	sql() { psql -h "$PWD" -U test -d postgres -qAt "$@"; }
	wait_until sql -c 'select 1'
	mkfifo commands
	exec 3<>commands
	sql <commands >answers 3>&- &
	echo 'select 1;' >&3
	wait_until test -s answers
	start_recording -e cpu-clock:u -p "$(head -1 data/postmaster.pid)" -o ring --trigger-string 1 \
		--trigger between:400ms:usdt:postgresql:query__start..usdt:postgresql:query__done
	# A query that fails never reaches query__done.
	echo 'select 1 / 0;' >&3
	in_new_backend() { sql -c 'select 2' -c "$1"; }
	in_old_backend() { echo "select 3; $1" >&3; }
	agrees() {
		local pid ms
		"$1" "select pg_sleep(0.5) as $1;"
		count=$((count + 1))
		wait_until status_is ring ".saved == $count"
		read -r pid _ _ ms _ < <(grep ' duration: ' server.log | tail -1)
		assert_json "$("$AUXTOP" explain --json --id "$count" ring)" ".stalls[0] | .tid == $pid and
			.duration_ns >= 500e6 and .argument_string.text == \"select pg_sleep(0.5) as $1;\""
		"$AUXTOP" ls --json ring | jq -e ".[-1].call_ns / 1e6 - $ms | fabs < 5"
	}
	wait_until agrees in_new_backend
	wait_until agrees in_old_backend
	stop_recording
	# An immediate shutdown still removes the server's shared memory.
	kill -QUIT "$(head -1 data/postmaster.pid)"
	wait_until test ! -e data/postmaster.pid
	assert_equal "$(grep -c ' duration: ' server.log)" $count 'slow queries'
}

# check_go_calls RING: each slow call is between what the program measured inside and outside it.
check_go_calls() {
	# shellcheck disable=SC2016 # jq expands these
	assert_json "$("$AUXTOP" ls --json "$1")" --argjson slow "$(jq -R 'split(" ") | map(tonumber)' slow | jq -s .)" '
		length >= 5 and all(.call_ns as $ns | any($slow[]; .[1] <= $ns and $ns <= .[2]))'
}

test_go_calls_agree_with_the_programs_clock() {
	local kind
	need_decoder libcapstone
	need_uprobes
	cp "$BUILD/tests/triggers/goroutines" .
	assert_refused 1 'no function' "did you mean 'sync[.][(][*]WaitGroup[)][.]Wait'" \
		"$AUXTOP" record --trigger 'call:(*WaitGroup).Wait' -- ./goroutines work
	for kind in breakpoint uprobe; do
		"$AUXTOP" record -e cpu-clock:u -F 99 --probe $kind --return-probes --trigger-string 2 \
			--trigger slow:590ms:main.handle -o $kind -- ./goroutines work >slow
		check_go_calls $kind
		# The goroutines sleep, so the scheduler's futex and epoll_wait are not their causes.
		assert_json "$("$AUXTOP" explain --json $kind)" '[.stalls[] | select(.arguments[3] != "0" and
			.arguments[3] != "1000000")] | length > 0 and all(.causes[0].kind == "unknown" and
			.argument_string.text == "order " + .arguments[0])'
	done
	"$AUXTOP" record -e cpu-clock:u -F 99 --trigger between:590ms:main.begin..main.finish -o spans -- \
		./goroutines work >slow
	check_go_calls spans
}

test_a_go_call_is_followed_to_another_thread() {
	need_decoder libcapstone
	need_uprobes
	"$AUXTOP" record --trigger slow:500ms:main.migrate --probe breakpoint -o ring -- \
		"$BUILD/tests/triggers/goroutines" move
	assert_json "$("$AUXTOP" explain --json ring)" '.stalls[0] |
		any(.causes[]; .kind == "running" and .ns > 20e6 and any(.stack[]?; . == "main.compute")) and
		([.causes[].ns] | add) == .duration_ns and any(.notes[]; test("began this call on thread"))'
}

# Each goroutine's first call of handle passes its entry again after growing the stack.
test_go_calls_are_counted_once() {
	need_decoder libcapstone
	need_uprobes
	cp "$BUILD/tests/triggers/goroutines" .
	assert_status 0 "$AUXTOP" record -e cpu-clock:u -F 99 --probe uprobe --warm-up 1h -o counted \
		--trigger call:main.handle --trigger slow:1ns:main.handle --trigger slow:1s:main.hit \
		--trigger stuck:550ms:main.handle -- ./goroutines work
	assert_contains "$stderr" 'call:main.handle: 0 fired, 305 suppressed'
	assert_contains "$stderr" 'slow:1ns:main.handle: 0 fired, 205 suppressed'
	# The 100 calls that panicked are not stuck, but a busy machine can delay others.
	assert_matches "$stderr" 'stuck:550ms:main.handle: 0 fired, [0-9]{1,2} suppressed'
	./goroutines 100000000000 0 &
	wait_for_work $!
	assert_refused 1 'cannot be timed with -t' '-p PID' "$AUXTOP" record -t $! --trigger slow:1s:main.hit
}
