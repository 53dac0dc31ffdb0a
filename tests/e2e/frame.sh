# The test runner and the include check: if these pass wrongly, nothing else can be trusted.

write_sample_tests() {
	cat >sample.sh <<-'END'
		test_passes() { echo hidden; }
		test_stops_at_first_error() { echo shown; false; true; }
		test_asserts() { assert_equal 1 2; }
		test_skips() { skip "no moon"; }
		test_leaves_a_daemon() {
			setsid env -i sleep 600 &
			echo $! >"$PID_FILE"
			wait_until grep -qF '(sleep) S' /proc/$!/stat
		}
	END
}

test_runner_counts_outcomes_and_cleans_up() {
	write_sample_tests
	assert_status 1 env CI= PID_FILE="$PWD/pid" "$ROOT/tests/run" sample.sh
	assert_equal "${stdout##*$'\n'}" "2 passed, 2 failed, 1 skipped"
	assert_contains "$stdout" "no moon"
	assert_contains "$stdout" shown
	assert_lacks "$stdout" hidden
	wait_until has_ended "$(<pid)"
}

test_runner_fails_a_skip_in_ci() {
	write_sample_tests
	assert_status 0 env CI= "$ROOT/tests/run" sample.sh test_skips
	assert_status 1 env CI=true "$ROOT/tests/run" sample.sh test_skips
}

test_runner_ends_a_test_that_hangs() {
	echo 'TIME_LIMIT=0.2; test_hangs() { sleep 600; }' >hang.sh
	assert_status 1 "$ROOT/tests/run" hang.sh
	assert_contains "$stdout" "timed out"
}

test_runner_leaves_out_what_it_is_told_to() {
	write_sample_tests
	assert_status 0 "$ROOT/tests/run" -x 'test_s*' -x test_asserts -x '*daemon' sample.sh
	assert_equal "${stdout##*$'\n'}" "1 passed, 0 failed, 0 skipped"
}

test_runner_fails_a_race_whose_status_nobody_read() {
	need gcc
	gcc -fsanitize=thread -pthread -x c -o racer - <<-'END'
		#include <pthread.h>
		#include <unistd.h>
		int count;
		void *add(void *none) { count++; return none; }
		int main(void) { pthread_t t; pthread_create(&t, 0, add, 0); usleep(100000); add(0); }
	END
	echo "test_races() { '$PWD/racer' &>/dev/null || true; }" >race.sh
	assert_status 1 "$ROOT/tests/run" race.sh
	assert_contains "$stdout" "ThreadSanitizer: data race"
}

test_screen_helpers_drive_a_terminal() {
	need tmux
	# shellcheck disable=SC2016
	screen_start 61x7 sh -c 'stty size; read -r word; echo "got $word"; exit 3'
	screen_wait '^7 61$'
	screen_keys hello Enter
	screen_wait 'got hello'
	screen_wait_exit 3
}

test_includes_must_run_one_way() {
	mkdir -p src/store
	printf '#include "%s"\n' base/error.h store/ring/ring.h >src/store/good.c
	printf '#include "%s"\n' app/recording/settings.h decode/pt.h ring.h >src/store/bad.c
	assert_status 0 "$ROOT/scripts/check-includes" src/store/good.c
	assert_status 1 "$ROOT/scripts/check-includes" src/store/bad.c
	assert_equal "$(wc -l <<<"$stdout")" 3 "number of complaints"
	mkdir -p src/capture/plan
	printf '#include "%s"\n' capture/system/proc.h capture/buffer/event_mmap.h >src/capture/plan/bad.c
	assert_status 1 "$ROOT/scripts/check-includes" src/capture/plan/bad.c
	assert_equal "$stdout" 'src/capture/plan/bad.c:2: capture/plan may not include capture/buffer/event_mmap.h'
}
