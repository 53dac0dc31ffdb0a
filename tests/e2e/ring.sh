# The ring commands, on real recordings of sampled stacks, checked with stock perf and zstd.

# snap_times N: N snapshots, each with something in it.
snap_times() {
	local _
	for _ in $(seq "$1"); do
		wait_until has_unsaved ring
		"$AUXTOP" snap ring >/dev/null
	done
}

# record_ring N [OPTION...]: a finished ring of N snapshots of the busy program.
record_ring() {
	need_perf_events
	start_recording -e cpu-clock:u -o ring "${@:2}" -- "$PROGRAMS/busy"
	snap_times "$1"
	stop_recording
}

ids_are() {
	[[ $("$AUXTOP" ls ring --json | jq -r '[.[].id] | join(" ")') == "$1" ]]
}

# samples PERF_DATA [PERF_OPTION...]
samples() {
	perf "${@:2}" script -G --ns -F comm,tid,time,ip,sym -i "$1"
}

# build_program FUNCTION: ./program, which spins in a function of that name.
build_program() {
	need cc
	cc -O1 -Wl,--build-id -Dbusy_loop="$1" -D_GNU_SOURCE -o program.new "$ROOT/tests/programs/busy.c"
	mv program.new program
}

flip_byte() {
	local byte
	byte=$(od -An -tu1 -j"$2" -N1 "$1")
	# shellcheck disable=SC2059 # the format is the byte
	printf "\\$(printf %o $((byte ^ 4)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

test_export_merges_a_ring_with_nothing_twice() {
	local file
	need_perf
	record_ring 4 --whole
	for file in ring/*.data.zst; do
		zstd -qdf "$file" -o one.data
		samples one.data
	done >each
	"$AUXTOP" export ring ring/00000002.data.zst --format perf -o all.data
	samples all.data >merged
	(($(wc -l <each) > $(wc -l <merged))) || fail "the snapshots do not overlap"
	diff <(sort -u each) <(sort merged)
	awk '{ print $3 }' merged | sort -nc
	assert_contains "$(<merged)" busy_loop
	"$AUXTOP" export ring --id 1,3-4 -o - >some.data
	diff merged <(samples some.data)
}

test_recordings_are_merged_or_picked() {
	local first
	need_perf
	record_ring 1
	record_ring 1
	"$AUXTOP" export ring -o both.data
	assert_equal "$(samples both.data | awk '/busy_loop/ { print $2 }' | sort -u | wc -l)" 2 processes
	start_recording -e task-clock:u -o ring -- "$PROGRAMS/busy"
	stop_recording
	assert_status 1 "$AUXTOP" export ring -o all.data
	assert_matches "$stderr" 'cannot be merged: they recorded different events'
	assert_contains "$stderr" --recording
	[[ ! -e all.data ]]
	first=$("$AUXTOP" ls ring --json | jq -r '.[0].recording')
	"$AUXTOP" export ring --recording "${first:0:6}" -o first.data
	assert_equal "$(samples first.data | awk '{ print $2 }' | sort -u | wc -l)" 1 processes
}

test_old_symbols_outlive_a_rebuild_and_a_move() {
	local old
	need_perf
	need_perf_events
	build_program old_name
	start_recording -e cpu-clock:u -o ring -- ./program
	rm program
	snap_times 2
	stop_recording
	build_program new_name
	cp -r ring elsewhere
	rm -r ring
	"$AUXTOP" verify elsewhere
	zstd -qd elsewhere/00000002.data.zst -o old.data
	old=$(samples old.data --buildid-dir "$PWD/elsewhere/auxtop-binaries")
	assert_contains "$old" old_name
	assert_lacks "$old" new_name
	assert_lacks "$(samples old.data 2>&1)" old_name
	"$AUXTOP" rm elsewhere 1-2
	assert_equal "$(ls elsewhere)" "" "what is left"
}

test_perf_tells_two_versions_of_one_path_apart() {
	local seen
	need_perf
	need_perf_events
	build_program second_version
	mv program next
	build_program first_version
	start_recording -e cpu-clock:u -o ring -- sh -c '
		./program 60 & until [ -e deploy ]; do sleep 0.02; done
		mv next program; ./program 0.3; kill $!; touch deployed; exec sleep 60'
	wait_until sh -c "'$AUXTOP' snap ring && grep -rq first_version ring/auxtop-binaries"
	touch deploy
	wait_until test -e deployed
	zstd -qd "$("$AUXTOP" snap ring)" -o last.data
	stop_recording
	seen=$(samples last.data --buildid-dir "$PWD/ring/auxtop-binaries" |
		awk '/(first|second)_version/ { print $2, $5 }' | sort -u)
	assert_equal "$(wc -l <<<"$seen")" 2 "pairs of process and function"
	assert_contains "$seen" first_version
	assert_contains "$seen" second_version
}

test_binaries_of_a_container_are_kept() {
	need_root
	need_perf
	need_perf_events
	unshare -m true 2>/dev/null || skip "mount namespaces are refused here"
	build_program inside_name
	mv program inside
	build_program outside_name
	mkdir opt
	mv program opt/
	unshare -m sh -c 'mount -t tmpfs none opt && mv inside opt/program && exec opt/program' &
	wait_until has_thread $! program
	start_recording -e cpu-clock:u -o ring -p $!
	snap_times 1
	stop_recording
	"$AUXTOP" export ring -o perf.data
	assert_contains "$(samples perf.data --buildid-dir "$PWD/ring/auxtop-binaries")" inside_name
}

test_jit_map_is_kept() {
	local target
	need cc
	need_perf_events
	cat >jit.c <<-'END'
		#include <sys/mman.h>
		int main(void) {
			mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			for (;;);
		}
	END
	cc jit.c -o jit
	./jit &
	target=$!
	echo "1000 20 compiled_here" | tee map >"/tmp/perf-$target.map"
	start_recording -e cpu-clock:u -o ring -p "$target"
	snap_times 2
	stop_recording
	rm "/tmp/perf-$target.map"
	cmp map ring/auxtop-binaries/by-hash/*/map
}

test_pin_rm_and_readers_work_beside_a_writer() {
	need_perf_events
	start_recording -e cpu-clock:u -o ring --keep-count 3 --whole -- "$PROGRAMS/busy"
	assert_status 1 "$AUXTOP" record -e cpu-clock:u -o ring -- true
	assert_contains "$stderr" "pid $recorder"
	snap_times 2
	"$AUXTOP" pin ring 00000001
	"$AUXTOP" note ring 1 $'spike \e[2J'
	snap_times 3
	ids_are "1 4 5"
	assert_contains "$("$AUXTOP" ls ring)" 'pinned  "spike \x1b[2J"'
	assert_json "$("$AUXTOP" ls ring --json)" '.[0] | .pinned and .note == "spike \u001b[2J"'
	assert_status 1 "$AUXTOP" rm ring 4 1
	assert_status 1 "$AUXTOP" rm ring 4 2
	assert_status 2 "$AUXTOP" rm ring four
	"$AUXTOP" pin ring 4-5
	assert_status 1 "$AUXTOP" snap ring
	assert_contains "$stderr" "pins leave no room"
	"$AUXTOP" unpin ring 4 5
	wait_until ids_are "1 5 6"
	"$AUXTOP" rm ring 5
	ids_are "1 6"

	snap_times 8 &
	while kill -0 $! 2>/dev/null; do
		"$AUXTOP" verify ring >/dev/null
		"$AUXTOP" export ring -o /dev/null
	done
	wait $!
	stop_recording
	assert_equal "$(find ring \( -type f ! -perm 600 \) -o \( -type d ! -perm 700 \))" ""
}

test_verify_names_what_is_damaged() {
	local binary size
	need_perf
	record_ring 3 --no-waits
	"$AUXTOP" export ring --id 1,3 -o sound.data
	size=$(stat -c %s ring/00000002.data.zst)
	flip_byte ring/00000001.data.zst 30
	truncate -s $((size / 8)) ring/00000002.data.zst
	assert_status 1 "$AUXTOP" verify ring
	assert_contains "$stderr" "ring/00000001.data.zst: its summary is damaged"
	assert_contains "$stderr" "ring/00000002.data.zst: it is truncated"
	assert_lacks "$stderr" 00000003
	assert_json "$("$AUXTOP" ls ring --json)" '[.[].damaged] == [true, true, false]'
	assert_status 0 "$AUXTOP" export ring -o saved.data
	assert_contains "$stderr" 00000002.data.zst
	diff <(samples sound.data) <(samples saved.data)

	"$AUXTOP" rm ring 1 2
	"$AUXTOP" verify ring
	binary=$(find ring -name elf -print -quit)
	flip_byte "$binary" 2000
	assert_status 1 "$AUXTOP" verify ring
	assert_contains "$stderr" "${binary%/elf}"

	binary=$(grep -rlF --include=elf busy_loop ring/auxtop-binaries)
	rm -r ring/auxtop-binaries
	assert_status 1 "$AUXTOP" verify ring
	assert_contains "$stderr" "${binary%/elf}: it is missing"
	assert_equal "$(grep -c "the copy of .*/busy," <<<"$stderr")" 1 "mentions of the program"
	assert_matches "$stdout" '0 binaries checked, 0 damaged, [1-9][0-9]* missing'
	rm -r ring/.auxtop-kept
	assert_status 0 "$AUXTOP" verify ring
	assert_matches "$stdout" '0 damaged; [1-9][0-9]* binar(y was|ies were) not kept$'

	"$AUXTOP" pin ring 3
	rm ring/00000003.data.zst
	assert_status 1 "$AUXTOP" verify ring
	assert_contains "$stderr" "ring/00000003.data.zst: it is missing, though it is pinned"
	assert_status 1 "$AUXTOP" pin ring 3
	"$AUXTOP" unpin ring 3
	"$AUXTOP" verify ring
	assert_status 1 "$AUXTOP" verify .
	assert_contains "$stderr" "is not a ring"
}

# The unit test has the 200 seeded kills. These are of the whole program.
test_kill_loses_no_announced_snapshot() {
	local run file target
	need_perf_events
	RANDOM=5
	"$PROGRAMS/busy" &
	target=$!
	for run in $(seq 12); do
		start_recording -e cpu-clock:u -o ring -p "$target" --buffer 64K
		for _ in $(seq $((1 + RANDOM % 8))); do
			kill -USR2 "$recorder"
			sleep "0.00$((RANDOM % 10))"
		done
		((run % 3)) || wait_until grep -q saved record.log
		kill -KILL "$recorder"
		wait "$recorder" || true
		"$AUXTOP" verify ring >/dev/null
		grep -o 'ring/[0-9]*.data.zst' record.log >>announced || true
	done
	while read -r file; do zstd -qt "$file"; done <announced
	assert_equal "$(sort announced | uniq -d)" "" "what was announced twice"
	record_ring 1
	assert_equal "$(find ring -maxdepth 1 -mindepth 1 ! -name '*.data.zst' -printf '%f\n' | sort | xargs)" \
		".auxtop-kept .auxtop-lock auxtop-binaries"
}

test_under_sudo_the_ring_is_the_users() {
	local link
	need_root
	need_perf_events
	SUDO_UID=4321 SUDO_GID=4322 record_ring 1
	SUDO_UID=4321 "$AUXTOP" pin ring 1
	assert_equal "$(find ring -printf '%U:%G\n' | sort -u)" 4321:4322 owners
	assert_status 1 env -u SUDO_UID "$AUXTOP" record -e cpu-clock -o ring -- true
	assert_contains "$stderr" "belongs to another user (uid 4321)"
	assert_status 1 env SUDO_UID=99 "$AUXTOP" unpin ring 1

	mkdir -m 700 mine
	ln -s mine link
	chown -h 4321 link
	assert_status 1 env -u SUDO_UID "$AUXTOP" record -e cpu-clock -o link/ -- true
	assert_contains "$stderr" "link that belongs to another user"
	rmdir mine

	echo precious >roots
	ln -s roots theirs
	ln -s theirs ours
	chown -h 4321 theirs
	for link in theirs ours; do
		assert_status 1 env -u SUDO_UID "$AUXTOP" export ring -o "$link"
		assert_contains "$stderr" "link that belongs to another user"
	done
	assert_equal "$(<roots)" precious
	SUDO_UID=4321 "$AUXTOP" export ring -o ours
	assert_equal "$(head -c 8 roots)" PERFILE2
	SUDO_UID=4321 SUDO_GID=4322 "$AUXTOP" export ring -o new
	assert_equal "$(stat -c %u:%g roots new | xargs)" "0:0 4321:4322" "the exports' owners"
}

test_export_destroys_nothing() {
	record_ring 1
	echo precious >out
	assert_status 1 "$AUXTOP" export ring --format raw -o out
	assert_contains "$stderr" "sampled stacks"
	assert_equal "$(<out)" precious
	assert_status 2 "$AUXTOP" export ring -o ring/00000001.data.zst
	assert_status 2 "$AUXTOP" export ring -o ring/00000099.data.zst
	ln -s ring/00000001.data.zst first
	assert_status 2 "$AUXTOP" export ring -o first
	assert_status 2 "$AUXTOP" export ring
	assert_status 1 "$AUXTOP" export ring --id 9 -o out
	assert_status 1 "$AUXTOP" export ring -o /dev/full
	assert_contains "$stderr" "No space left"
	"$AUXTOP" export ring -o out
	assert_status 2 "$AUXTOP" export out -o ./out
	assert_equal "$(stat -c %a out)" 600
	assert_equal "$(find . -maxdepth 1 -name '.auxtop*')" "" litter
}
