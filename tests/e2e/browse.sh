# The browser, in tmux: on a real recording, on the scripted ones of tests/browser, and on the
# public captures. UPDATE_SCREENS=1 rewrites the expected screens.
# shellcheck source=tests/screen/lib.sh
. "$ROOT/tests/screen/lib.sh"
# shellcheck source=tests/decode/lib.sh
. "$ROOT/tests/decode/lib.sh"

export TZ=UTC
GOOD=ring/00000001.data.zst BAD=ring/00000002.data.zst

# script SOURCE [ORDERS [NAME]]: writes a normal and a stalled snapshot into "ring".
script() {
	need tmux
	[[ $1 != pt ]] || need_decoder libipt
	rm -rf ring
	"$BUILD/tests/browser/scripted" "$1" ring "${@:2}"
}

# see NAME KEY...: presses the keys, and compares the whole screen.
see() {
	(($# == 1)) || screen_keys "${@:2}"
	expect_screen "browse-$1"
}

# walk_pages SIZE CHARSET [OPTION...]
walk_pages() {
	local name=$1-$2
	need_decoder libcapstone
	script pt
	browse "$1" "$BAD" --baseline "$GOOD" "${@:3}"
	see "compare-$name"
	see "overview-$name" Tab Tab
	see "functions-$name" Tab
	see "callers-$name" Down Enter
	see "threads-$name" T
	see "flame-$name" Escape Tab Down Down Down
	see "timeline-$name" Tab
	see "code-$name" Down Down a
	see "packets-$name" Tab Tab
	script spe
	browse "$1" "$BAD" "${@:3}"
	go_to Memory
	see "memory-$name"
}

test_pages_at_80x24_in_utf8() {
	walk_pages 80x24 utf8
}

test_pages_at_the_minimum_size_in_ascii() {
	walk_pages 60x15 ascii --ascii
}

test_pages_at_160x40() {
	walk_pages 160x40 utf8
}

test_a_stall_is_found_in_a_real_recording() {
	local program
	need tmux
	need_perf_events
	"$PROGRAMS/gateway" mark &
	program=$!
	wait_until test -e serving
	screen_start 100x30 "$AUXTOP" -e cpu-clock:u -o ring -p "$program"
	screen_wait ' sampling$'
	wait_until screen_shows ' [0-9.]+[KM]/s'
	step s '^  #1 '
	kill -USR1 "$program"
	wait_until test -e stalled
	step s '^  #2 '
	step Tab Enter '^hottest'
	go_to Timeline
	screen_wait '^sampled '
	step / rebuild Enter L '^about [0-9.]+ .s at -.*  rebuild_index  gateway'
	screen_wait '▸rebuild_index '
	step BTab '^▸all'
	step / rebuild Enter "^'rebuild' is in [0-9]+ frame"
	step Up '^[0-9.]+% [0-9]+ samples, self [0-9]+  find_price  gateway'
	step Down a 'gateway.c:3[45]  rebuild_index'
	step v '35: +sink = sink \* 31 \+ slot;'
	step Escape Escape s '^  #3 '
	screen_wait '^▸ #2 '
	step Down c Up c ' \+[0-9.]+% +\+[0-9]+ .* new +rebuild_index'
	screen_keys q
	screen_wait_exit 0
}

test_flow_opens_on_the_slow_call_and_reaches_its_instructions() {
	need_decoder libcapstone
	script pt
	browse 80x24 "$BAD"
	go_to Overview
	step Enter '^2.45 ms at -2.45 ms  on_order  gateway'
	step Right '^50.0 µs at .*  on_order'
	step Enter '^showing 62.5 µs of 8.40 ms'
	step Down '^30.0 µs at .*  parse_order'
	step Right '^20.0 µs at .*  find_price'
	step L '^2.42 ms at .*  find_price'
	step Escape '^showing 62.5 µs of'
	step o o '^showing 250 µs of'
	step i '^showing 125 µs of'
	step 0 '^showing 8.40 ms of 8.40 ms'
	step '!' End '^2.40 ms at .*  rebuild_index'
	step Enter Enter '^ +25.0% +24 400183  mov +rsi, qword ptr \[rsi \+ 8\]'
	step Escape Up a ' 400165  call +0x400180 <rebuild_index>'
	step / call Enter Enter '^▸.* 400180  add '
}

test_a_single_stepped_run_leads_to_its_slow_call_and_load() {
	need tmux
	need_decoder libcapstone
	step_x86
	encode pt
	browse 100x30 trace.data
	step Tab ' handle_order '
	step / handle_order Enter L '^5.0[0-9] ms at .*  handle_order  subject'
	step Down '^5.0[0-9] ms at .*  slow_step  subject'
	step a ' 2000 +[0-9a-f]+  ret'
	screen_wait '[0-9]+:  sink = sink \+ 2;'
	encode spe
	browse 100x30 trace.data
	step BTab BTab BTab ' 1000 +1000 +[0-9]+ +memory '
	step / slow_step Enter Enter '^self [0-9]+ samples  subject.cc:[0-9]+  slow_step'
	screen_wait '^▸ +[0-9.]+% +[0-9]+ +1[0-9][0-9] +[1-9][0-9] '
}

test_spe_leads_to_the_slow_load() {
	need_decoder libcapstone
	script spe
	browse 80x24 "$BAD"
	go_to Memory
	screen_wait '^▸ +97.8% +69 +500 +600 +69  load +400183 +rebuild_index'
	see slow-load Enter
	see data Escape v
	step o r '^▸.* 7f3a'
}

test_sampled_stacks_are_marked_and_lack_memory() {
	script sampled
	browse 80x24 "$BAD"
	go_to Overview
	see sampled-timeline Enter
	screen_wait '^about 2.4[0-9] ms at .*  rebuild_index'
	go_to Memory
	screen_wait 'This source does not record loads and stores'
	screen_wait 'auxtop -e arm_spe//'
	wait_until screen_lacks 'v code/data'
}

test_functions_filter_by_thread_sort_and_change_unit() {
	script pt
	browse 80x24 "$BAD"
	go_to Overview
	step Tab '^▸ +47.4% +5.4 ms .* parse_order'
	step o o '^▸.* 183 .* on_order'
	step o '^▸.* serve '
	step r '^▸.* parse_order'
	step T '^▸.* all threads'
	step End Enter 'only replay 4122'
	screen_wait '^ +60.0% +1.8 ms .* parse_order'
	wait_until screen_lacks rebuild_index
	step / rebuild Enter "^no match for 'rebuild'"
	step u 'shares are of instructions'
	step T Enter 'rebuild_index'
}

test_code_with_no_symbol_or_bounds_has_one_label_in_every_view() {
	need tmux
	need strip
	need_perf_events
	strip -R .eh_frame -R .eh_frame_hdr -o stripped "$PROGRAMS/busy"
	assert_status 124 "$AUXTOP" record -e cpu-clock:u -o ring --trigger exit -- timeout 1 ./stripped
	assert_matches "$("$AUXTOP" report ring)" '%  \[stripped\]$'
	browse 80x24 ring/00000001.data.zst
	screen_wait '^hottest .* \[stripped\]  stripped'
	step Tab '^▸.* \[stripped\] +stripped'
	step Tab / stripped Enter 'self [0-9]+  \[stripped\]  stripped'
}

test_a_comparison_is_exported() {
	script sampled
	browse 80x24 "$BAD" --baseline "$GOOD"
	screen_wait ' new +rebuild_index'
	step e C-u x.csv Enter 'must end in .json'
	step Escape e Enter '^exported to comparison.json'
	assert_equal "$(jq -c . comparison.json)" \
		"$("$AUXTOP" report "$GOOD" --compare "$BAD" --json | jq -c .)"
}

test_a_chosen_event_is_weighted_and_nameless_code_is_labelled() {
	local share=52.7%
	need tmux
	need_captures
	browse 100x24 "$AUXTOP_CAPTURES/pt-full.data" --event cycles
	# perf gives this share to 3 of the 15 samples.
	step Tab "^▸ +$share +3 .*ld-2.23.so"
	screen_wait '^15 samples, .* of CPU time; shares are of events'
	step Tab '^\[in ld-2.23.so +\]\[in kernel.kallsyms +\]'
	step Down "^$share 3 samples"
}

test_packets_are_searched_and_jumped_through() {
	script pt 20000
	browse 80x24 "$BAD"
	go_to Packets
	screen_wait '^▸ 00000000 .* PSB$'
	step y '^▸ 00000549 .* PSB$'
	step y '^▸ 00000a92 .* PSB$'
	step Y '^▸ 00000549 '
	step : 9a0z Enter '^! give an offset in hex, below a5371'
	step C-u 52945 Enter '^▸ 0005293[0-9a-f] |^▸ 0005294[0-5] '
	step e '^no error after here'
	step / 0x40016a Enter '^▸ 000a5230 .* TIP 0x40016a'
	step l '^CPU 1  buffer 2 of 2'
	step e '^▸ 00021084  02 f3 +OVF'
	step End ' end$'
	step E '^▸ 00021084 '
}

# A timeline cannot store 1.8 million calls individually, so it merges the short ones.
test_a_long_trace_can_be_stopped_and_zoomed_to_one_call() {
	script pt 400000
	screen_start 80x24 sh -c "until [ -e go ]; do sleep 0.05; done; exec '$AUXTOP' browse $BAD"
	screen_keys x
	touch go
	screen_wait 'stopped, x restarts$'
	go_to Packets
	screen_wait '^▸ 00000000 .* PSB$'
	go_to Functions
	screen_wait '^  Decoding was stopped'
	step x '^▸.* 60.0% +18 s .* parse_order'
	step Tab Tab '^2.45 ms at .*  on_order'
	step 0 Left Left i i i i i i i i i i i i i i i i '^showing 305 µs of 20.0 s'
	screen_wait '^50.0 µs at .*  on_order'
	screen_wait '\[parse…|\[pars…|\[par…'
}

test_the_list_sorts_filters_exports_and_opens_several_as_one() {
	local ending
	script sampled
	browse 80x24 ring
	screen_wait '^▸ #2 '
	step r '^▸ #1 '
	step / TOOK Enter "only 'TOOK'"
	wait_until screen_lacks '#1 '
	step Escape '^  #1 '
	step a '^#1-2 '
	step Tab '^584 samples'
	step Escape v Up '^  #2 .* range$'
	step Enter Tab '^584 samples'
	step Escape e C-u x.txt Enter '^! the file name must end in'
	screen_keys Escape
	for ending in data json folded csv; do
		step e C-u "good.$ending" Enter "^exported to good.$ending"
	done
	"$AUXTOP" export "$GOOD" --format folded -o - | cmp - good.folded
	"$AUXTOP" export "$GOOD" -o - | cmp - good.data
	assert_json "$(<good.json)" '.traceEvents | any(.name == "parse_order")'
	mkdir -p ring/auxtop-binaries
	step e C-u ring/auxtop-binaries/x.csv Enter "reserved for a ring's own"
	step e C-u good.csv Enter '^! good.csv exists'
}

test_eviction_and_damage_while_open_are_reported() {
	script sampled 150000
	browse 80x24 ring
	screen_wait '^▸ #2 '
	step Enter '\[Why\]'
	step Tab '^hottest'
	"$AUXTOP" rm ring 2
	screen_wait 'deleted; readable until closed'
	step Tab T End Enter 'only replay'
	screen_wait '^▸.* parse_order'
	step Escape Enter '^#1 '
	screen_wait '^hottest'
	truncate -s 1000 "$GOOD"
	step Tab T End Enter '^  .*00000001.data.zst'
	screen_keys q
	screen_wait_exit 0
}

test_browse_refuses_what_it_cannot_open() {
	echo text >notes
	assert_status 1 "$AUXTOP" browse
	assert_contains "$("$AUXTOP" browse missing 2>&1 || true)" missing
	assert_contains "$("$AUXTOP" browse notes 2>&1 || true)" notes
	assert_status 2 "$AUXTOP" browse -
	assert_contains "$("$AUXTOP" browse "$ROOT/tests/fixtures/ring-v1" 2>&1 </dev/null || true)" \
		'auxtop report'
}

# Pages through all of each small capture, and through the last 64 KiB of each large one.
test_every_capture_is_paged_to_its_end() {
	local file buffers buffer last
	need tmux
	need_captures
	need_decoder libipt
	need_decoder libopencsd
	for file in "$AUXTOP_CAPTURES"/*.data; do
		"$AUXTOP" dump "$file" 2>/dev/null |
			awk '/^# .* bytes$/ && at { print at } !/^#/ { at = $1 } END { print at }' >ends
		buffers=$(wc -l <ends) buffer=0
		browse 80x200 "$file"
		screen_keys BTab BTab
		while read -r last; do
			screen_wait "buffer $((++buffer)) of $buffers,"
			step : "$(printf %x $((16#$last > 65536 ? 16#$last - 65536 : 0)))" Enter 'q quit'
			wait_until page_down_shows_the_end
			screen_wait "^▸ $last "
			screen_keys l
		done <ends
	done
}

page_down_shows_the_end() {
	screen_tmux send-keys -N 20 NPage
	screen_shows ' end$'
}

test_random_keys_do_no_harm_in_any_page() {
	local run seen=
	for run in 'pt 1' 'spe 2' 'sampled 3'; do
		script "${run% *}" 120 $'\e]0;owned\a\xe2\x80\xae\xff%n'
		"$STAGE" browse "$BAD" "$GOOD" "${run#* }" 2500 </dev/null >sent 2>visited ||
			fail "$run: $(<visited)"
		assert_harmless sent
		seen=$(<visited)
		assert_contains "$seen" 'Why Overview Tables Flame graph Timeline Code Memory Packets'
	done
}
