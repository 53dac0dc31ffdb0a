# How a trigger finds its function, and what it says when it cannot.

# A uprobe is hit by every process that maps its file, so each test has copies of its own.
copy_programs() {
	need_root
	need_perf_events
	[[ -d /sys/bus/event_source/devices/uprobe ]] || skip 'this kernel has no uprobes'
	cp "$BUILD"/tests/triggers/{elusive,libelusive.so} .
	cp "$BUILD"/tests/triggers/liborders.so plugin.so
	cp "$(ldd elusive | awk '$1 ~ /^libc\./ { print $3 }')" .
}

# start_target [WRAPPER...]: runs ./elusive as $target, which then takes commands from tell.
start_target() {
	mkfifo commands
	exec 3<>commands
	: >answers
	"$@" ./elusive <commands >answers 3>&- &
	target=$!
	tell hello
}

has_answered() {
	(($(wc -l <answers) >= $1))
}

tell() {
	local command count
	for command; do
		count=$(wc -l <answers)
		echo "$command" >&3
		wait_until has_answered $((count + 1))
	done
}

attach() {
	rm -rf ring
	start_recording -e cpu-clock:u -o ring --cool-down 1h -p "$target" "$@"
}

refuses() {
	assert_refused 1 "$1" "$2" timeout 10 "$AUXTOP" record -e cpu-clock:u -p "$target" "${@:3}"
}

# hits_are FILTER: waits until the list of the triggers' hit counts passes FILTER.
hits_are() {
	wait_until status_is ring "[.triggers[].hits] | $1"
}

# first_is METHOD PATTERN: waits until the first trigger has that method, and a matching reason.
first_is() {
	wait_until status_is ring ".triggers[0] | .method == \"$1\" and (.reason // \"\" | test(\"$2\"))"
}

test_indirect_functions_and_versions() {
	local probe
	copy_programs
	strip libelusive.so
	for probe in breakpoint uprobe; do
		start_target
		attach --probe $probe --trigger call:blend --trigger call:price --trigger call:memcpy@libc
		first_is waiting 'IFUNC.*not chosen'
		tell blend
		first_is $probe '^$'
		tell blend blend price price copy
		# The older price() calls the newer, but each call counts once.
		hits_are '.[0] == 2 and .[1] == 2 and .[2] > 0'
		stop_recording
		kill "$target"
		rm commands
	done
}

test_x86_code_that_only_breakpoints_can_probe() {
	copy_programs
	[[ $(uname -m) == x86_64 ]] || skip 'needs x86-64'
	start_target
	refuses 'vector instruction' breakpoint --probe uprobe --trigger call:spread
	tell time
	refuses 'IFUNC.*vdso' breakpoint --probe uprobe --trigger call:gettimeofday
	attach --trigger call:gettimeofday
	tell time time
	hits_are '. == [2]'
}

test_a_missing_function_is_explained() {
	copy_programs
	start_target
	refuses 'inlined every call' 'such as (obey|serve)' --trigger call:vanishes
	refuses 'kernel function' tracepoint --trigger call:vfs_read@vmlinux
	refuses 'symbol version' 'leave it out' --trigger call:realpath@GLIBC_2.2.5
	attach --trigger call:half_inlined
	first_is breakpoint 'also inlined'
	stop_recording
	attach --trigger call:do_sys_openat2
	first_is waiting 'is a kernel function'
	assert_contains "$(<record.log)" 'is a kernel function'
}

test_a_stripped_program_is_named_in_every_status() {
	copy_programs
	need tmux
	strip elusive
	start_target
	attach --trigger call:hidden_step
	first_is waiting 'elusive is stripped'
	assert_contains "$(<record.log)" 'elusive is stripped'
	assert_contains "$("$AUXTOP" status ring)" 'elusive is stripped'
	stop_recording
	screen_start 160x30 "$AUXTOP" -e cpu-clock:u -o shown -p "$target" --trigger call:hidden_step
	screen_wait '1 waiting'
	screen_keys t
	screen_wait "^ ?the target has no function 'hidden_step'; elusive is stripped"
}

test_remapped_text_and_an_exited_main_thread() {
	copy_programs
	start_target
	tell remap leave
	wait_until has_ended "$target"
	refuses 'runs a copy of elusive' breakpoint --probe uprobe --trigger call:hidden_step
	attach --trigger call:hidden_step
	tell step step
	hits_are '. == [2]'
	status_is ring '.triggers[0] | .method == "breakpoint" and .reason == null'
}

test_a_library_is_unloaded_or_replaced_and_the_target_execs() {
	copy_programs
	start_target
	tell load
	# An upgrade leaves the target running the old file.
	cp plugin.so new.so
	mv new.so plugin.so
	attach --trigger "call:on_order@$PWD/plugin.so"
	tell order
	hits_are '. == [1]'
	tell unload
	first_is waiting 'no longer runs plugin.so'
	tell load
	first_is breakpoint '^$'
	tell order
	hits_are '. == [2]'
	echo exec >&3
	first_is waiting 'no longer runs'
}

test_an_overwritten_library_loses_its_uprobes() {
	copy_programs
	start_target
	attach --trigger "call:on_order@$PWD/plugin.so"
	first_is uprobe 'has not loaded'
	cat libelusive.so 1<>plugin.so
	first_is failed "has no function 'on_order'"
	cp "$BUILD"/tests/triggers/liborders.so plugin.so
	"$AUXTOP" trigger ring "call:on_order@$PWD/plugin.so"
	tell load order
	hits_are '. == [1]'
	first_is uprobe '^$'
}

split_debug_file() {
	objcopy --only-keep-debug elusive elusive.debug
	objcopy --strip-all --add-gnu-debuglink=elusive.debug elusive
}

test_a_debug_file_needs_a_trusted_owner() {
	copy_programs
	split_debug_file
	start_target
	chown 65534 elusive.debug
	refuses 'elusive.debug was not used' owner --trigger call:hidden_step@elusive
	chown 65534 elusive
	chmod o+w elusive.debug
	refuses 'elusive.debug was not used' mode --trigger call:hidden_step@elusive
	chmod o-w elusive.debug
	attach --trigger call:hidden_step@elusive
	tell step
	hits_are '. == [1]'
}

test_a_debug_file_is_found_in_a_container() {
	copy_programs
	need unshare
	split_debug_file
	mkdir hidden
	start_target unshare -m sh -c \
		'mount -t tmpfs none hidden && cp elusive* libelusive.so hidden && cd hidden && exec "$0"'
	attach --trigger call:hidden_step@elusive
	tell step
	hits_are '. == [1]'
}
