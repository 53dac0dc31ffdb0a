# Names for the code of stripped programs. Whatever a report shows, a trigger accepts.

# build [FLAG...]: ./shares, which spends 70, 20 and 10 percent in three static functions.
build() {
	gcc -g -O1 -fno-omit-frame-pointer -o shares "$ROOT/tests/programs/shares.c" "$@"
}

split_debug_file() {
	objcopy --only-keep-debug shares shares.debug
	objcopy --strip-all --add-gnu-debuglink=shares.debug shares
}

# record [OPTION...] -- COMMAND...: into a new ./ring.
record() {
	need_perf_events
	rm -rf ring
	"$AUXTOP" record -q -e cpu-clock:u -F 2000 --mode full -o ring "$@"
}

report() {
	"$AUXTOP" report --json "$@" 2>notes
}

hottest() {
	report "$@" | jq -r '.functions[0].name'
}

# label_of FILE SYMBOL: how a report spells that function once FILE is stripped.
label_of() {
	nm "$1" | awk -v name="$2" -v file="$1" '$3 == name { sub(/^0+/, "", $1); print file "+0x" $1 }'
}

# assert_fires TRIGGER COMMAND...
assert_fires() {
	rm -rf fired
	"$AUXTOP" record -q -e cpu-clock:u -o fired --trigger "$1" --max-firings 1 -- "${@:2}"
	assert_json "$("$AUXTOP" ls --json fired)" --arg kind "${1%%:*}" 'any(.[]; .trigger == $kind)'
}

test_minidebuginfo_names_static_functions() {
	need xz
	build
	objcopy --only-keep-debug shares mini
	strip -g mini
	xz mini
	strip shares
	head -c 200 mini.xz >cut.xz
	objcopy --add-section .gnu_debugdata=cut.xz shares damaged
	objcopy --add-section .gnu_debugdata=mini.xz shares
	record -- ./shares 10
	assert_equal "$(hottest ring)" seventy
	assert_fires call:twenty ./shares 10
	record -- ./damaged 10
	assert_equal "$(hottest ring)" null
}

test_a_debug_link_without_a_build_id_must_match_its_checksum() {
	build -Wl,--build-id=none
	split_debug_file
	record -- ./shares 10
	assert_fires call:twenty ./shares 10
	echo >>shares.debug
	assert_equal "$(hottest ring)" seventy "the ring's copy"
	record -- ./shares 10
	assert_equal "$(hottest ring)" null
}

test_functions_without_symbols_get_a_row_each() {
	local seventy twenty outer main
	build -no-pie
	seventy=$(label_of shares seventy) twenty=$(label_of shares twenty)
	outer=$(label_of shares outer) main=$(label_of shares main)
	mkdir full
	cp shares full
	strip shares
	record -g -- ./shares 20
	assert_equal "$(report ring | jq -c '[.functions[] | select(.self > 0).self] | sort')" \
		"$(report ring --symfs full | jq -c '[.functions[] | select(.self > 0).self] | sort')"
	assert_json "$(report ring --lines)" --arg at "${seventy#*+}" '.lines[0].function_address == $at and
		(.functions[0] | .name == null and .address == $at)'
	assert_contains "$("$AUXTOP" report ring)" "%  $seventy"
	assert_contains "$("$AUXTOP" export ring --format csv -o -)" ",$seventy,"
	assert_contains "$("$AUXTOP" export ring --format perfetto -o -)" "\"$seventy\""
	assert_matches "$("$AUXTOP" export ring --format folded -o -)" ";${main/+/.};(${outer/+/.};)?${seventy/+/.} "
	assert_equal "$(report ring --compare ring | jq -r --arg at "${twenty#*+}" '[.functions[] | select(.address == $at)] | length')" 1

	assert_fires "call:$twenty" ./shares 10
	assert_fires "slow:1us:$outer@$PWD/shares" ./shares 10
	assert_refused 1 'no function starts at' "inside ${twenty/+/.}" \
		"$AUXTOP" record -e cpu-clock:u -o refused \
		--trigger "call:shares+$(printf %#x $((${twenty#*+} + 1)))@$PWD/shares" -- ./shares 10
}

test_counts_of_exported_functions_are_perfs() {
	need_perf
	sed 's/^static \(KEEP void \(seventy\|ten\)\)/\1/' "$ROOT/tests/programs/shares.c" >exported.c
	gcc -O1 -rdynamic -o shares exported.c
	strip shares
	record -- ./shares 20
	"$AUXTOP" export ring -o perf.data
	perf report -i perf.data --stdio -n --no-children -g none --dsos shares --sort sym |
		awk '$3 == "[.]" && $4 !~ /^0x/ { print $4, $2 }' | sort >expected
	assert_contains "$(<expected)" seventy
	assert_equal "$(report ring | jq -r --arg file "$PWD/shares" '.functions[] |
		select(.object == $file and .name and .self > 0) | "\(.name) \(.self)"' | sort)" "$(<expected)"
}

# The resolver chooses the stub itself, so that the program spins in it.
test_the_stub_of_an_ifunc_has_its_name() {
	local flag
	cat >ifunc.c <<-'C'
		#include <signal.h>
		#include <unistd.h>
		static void pick(void) __attribute__((ifunc("choose")));
		static void *choose(void) { return pick; }
		static void end(int number) { _exit(0); }
		int main(void) { signal(SIGALRM, end); ualarm(300000, 0); pick(); }
	C
	for flag in -no-pie -static; do
		gcc -fno-pie $flag -o ifunc ifunc.c
		record -- ./ifunc
		assert_equal "$(hottest ring)" pick@plt "$flag"
	done
}

test_a_stripped_go_program_has_names() {
	local flags
	need go
	cat >spin.go <<-'GO'
		package main

		type counter struct{ sum int }

		//go:noinline
		func (c *counter) spin() {
			for i := 0; i < 5000000; i++ {
				c.sum += i
			}
		}

		func main() {
			for i := 0; i < 30; i++ {
				new(counter).spin()
			}
		}
	GO
	export GOCACHE=$BUILD/go-cache GOPROXY=off GOTOOLCHAIN=local
	for flags in 'exe internal' 'pie internal' 'pie external'; do
		go build -buildmode="${flags% *}" \
			-ldflags="-s -w -linkmode=${flags#* }" -o spin spin.go
		record -- ./spin
		assert_equal "$(hottest ring)" 'main.(*counter).spin' "$flags"
	done
	assert_fires 'call:main.(*counter).spin' ./spin
	go build -ldflags=-s -o spin spin.go
	objcopy -O binary -j .gopclntab spin table
	objcopy -O binary -j .eh_frame "$PROGRAMS/shares" frames
	assert_equal "$("$BUILD/tests/fuzz/symbols_replay" table frames "$PROGRAMS/shares")" 'replayed 3'
}

test_a_ring_gives_the_same_report_without_binaries_or_debug_files() {
	local hidden option
	unshare -rm true 2>/dev/null || skip 'needs a mount namespace'
	mkdir bin
	(cd bin && build && split_debug_file)
	record -g -- bin/shares 10
	report ring >here.json
	assert_equal "$(jq -r '.functions[0].name' here.json)" seventy
	"$AUXTOP" verify ring
	assert_lacks "$(readelf -S ring/auxtop-binaries/by-hash/*/elf | grep -F .debug_)" PROGBITS
	cp -r ring copy
	hidden=$PWD/bin
	[[ ! -d /usr/lib/debug ]] || hidden+=' /usr/lib/debug'
	# shellcheck disable=SC2016
	unshare -rm sh -ec 'for folder in $1; do mount -t tmpfs none $folder; done
		"$AUXTOP" report --json copy' sh "$hidden" >there.json 2>notes
	cmp here.json there.json
	assert_json "$(report copy --lines)" '.lines[0].line > 0 and all(.notes[]; test("DWARF") | not)'
	rm -r bin
	for option in --lines --inline; do
		assert_json "$(report copy $option)" 'any(.notes[]; test("bin/shares: .* but not its DWARF"))'
	done

	"$AUXTOP" rm ring 1
	[[ ! -e ring/auxtop-binaries ]] || fail 'the symbols outlived their snapshot'
}

test_symbols_that_do_not_fit_the_quota_are_left_out() {
	seq -f 'void a_function_with_a_rather_long_name_%g(void) __attribute__((alias("one")));' 20000 >many.c
	echo 'void one(void) {}' >>many.c
	build many.c
	split_debug_file
	assert_status 0 "$AUXTOP" record -e cpu-clock:u -g --keep 2M -o ring -- ./shares 10
	assert_contains "$stderr" 'the ring keeps no copy of'
	assert_between "$(du -sk ring/auxtop-binaries | cut -f1)" 1 512
	assert_equal "$(hottest ring)" seventy
	rm shares shares.debug
	assert_json "$(report ring)" '.functions[0] | .name == null and .address != null'
}

test_symfs_comes_before_perfs_copy_of_kallsyms() {
	need_root
	need_perf
	perf record -q -e cpu-clock:k -o perf.data -- dd if=/dev/zero of=/dev/null bs=1 count=200000 status=none
	mkdir symfs
	sed -E 's/ ([tT]) / \1 my_/' /proc/kallsyms >symfs/kallsyms
	assert_matches "$(hottest perf.data --symfs symfs)" '^my_'
	assert_lacks "$(hottest perf.data)" my_
}

test_split_and_compressed_dwarf_is_read_or_noted() {
	build -gsplit-dwarf
	record -- ./shares 10
	assert_equal "$(hottest ring --inline)" 'spin (inlined)'
	rm ./*.dwo
	assert_equal "$(hottest ring --inline)" seventy
	assert_contains "$(<notes)" '.dwo file'

	build -Wl,--compress-debug-sections=zstd 2>/dev/null || skip 'the linker lacks zstd'
	record -- ./shares 10
	assert_json "$(report ring --lines)" '(.lines[0].line != null) != any(.notes[]; test("zstd"))'
	assert_json "$(report ring)" 'all(.notes[]; test("zstd") | not)'
}

test_text_that_was_remapped_keeps_its_names() {
	local pid
	cat >remap.c <<-'C'
		#define _GNU_SOURCE
		#include <stdio.h>
		#include <string.h>
		#include <sys/mman.h>
		#include <unistd.h>
		volatile long sink;
		__attribute__((aligned(4096))) void crunch(long turns) { while (turns--) sink++; }
		__attribute__((aligned(4096))) int main(int argc, char **argv) {
			int rw = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
			char copy[4096];
			memcpy(copy, crunch, 4096);
			memcpy(mmap(crunch, 4096, rw, flags | MAP_FIXED, -1, 0), copy, 4096);
			mprotect(crunch, 4096, PROT_READ | PROT_EXEC);
			alarm(20);
			fclose(fopen("ready", "w"));
			crunch(argc > 1 ? -1 : 50000000);
		}
	C
	[[ $(getconf PAGESIZE) == 4096 ]] || skip 'needs pages of 4 KiB'
	gcc -o remap remap.c
	record -- ./remap
	assert_equal "$(hottest ring)" crunch 'remapped while recording'
	rm ready
	./remap forever &
	pid=$!
	wait_until test -e ready
	record -p $pid --duration 0.3
	kill $pid
	assert_equal "$(hottest ring)" crunch 'remapped before'
}

# The server cannot be told where to listen, so it runs in a network namespace that has only loopback.
test_debuginfod_is_asked_only_on_request() {
	local server
	need debuginfod ip nsenter tmux
	unshare -rn true 2>/dev/null || skip 'needs a network namespace'
	assert_refused 2 'no debuginfod server' DEBUGINFOD_URLS "$AUXTOP" report --debuginfod ring
	build
	split_debug_file
	mkdir served
	mv shares.debug served
	cp shares served
	unshare -rn sh -c 'ip link set lo up && exec debuginfod -d :memory: -p 8002 -F served' &>server.log &
	server=$!
	wait_until grep -q 'started http server' server.log
	printf '#!/bin/sh\nDEBUGINFOD_URLS=http://127.0.0.1:8002 exec nsenter --preserve-credentials -U -n -t %d "$@"\n' \
		$server >inside
	chmod +x inside
	unset http_proxy all_proxy ALL_PROXY XDG_CACHE_HOME
	wait_until is_served debuginfo
	wait_until is_served executable

	record -- ./shares 10
	"$AUXTOP" export ring -o perf.data
	assert_json "$(./inside "$AUXTOP" report --json ring)" '.functions[0].name == null'
	[[ ! -e $HOME/.cache/debuginfod_client ]] || fail 'it asked without the option'
	assert_json "$(./inside "$AUXTOP" report --json --lines --debuginfod ring 2>notes)" \
		'.functions[0].name == "seventy" and .lines[0].line > 0'
	assert_matches "$(<notes)" 'downloading .* for shares'
	rm -r "$HOME/.cache/debuginfod_client"
	screen_start 100x30 ./inside "$AUXTOP" browse --debuginfod ring/00000001.data.zst
	screen_wait '^hottest .* seventy'
	rm shares
	assert_json "$(./inside "$AUXTOP" report --json --debuginfod perf.data)" '.functions[0].name == "seventy"'

	build -O0
	strip shares
	record -- ./shares 10
	assert_contains "$(./inside "$AUXTOP" report --debuginfod ring 2>&1)" \
		'shares: no debuginfod server has its debug file'
	assert_status 2 "$AUXTOP" record --debuginfod -- true
	kill $server
}

# is_served KIND: the client remembers a miss, so each attempt has a new cache.
is_served() {
	rm -rf probe-cache
	DEBUGINFOD_CACHE_PATH=$PWD/probe-cache ./inside debuginfod-find "$1" "$PWD/shares" &>/dev/null
}
