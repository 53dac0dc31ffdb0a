# The views, in tmux, on the scripted recordings of tests/screen.
# UPDATE_SCREENS=1 rewrites the expected screens: read the difference before committing it.
# shellcheck source=tests/screen/lib.sh
. "$ROOT/tests/screen/lib.sh"

# stage SIZE SCENE [OPTION...]
stage() {
	need tmux
	screen_start "$1" "$STAGE" "${@:2}"
	screen_wait 'q quit'
}

dismiss_warning() {
	screen_wait '^! '
	screen_keys Escape
	wait_until screen_lacks '^! [^ ]'
}

asked() {
	[[ $(grep -v watch requests | paste -sd'|') == "$1" ]]
}

# walk_views SIZE CHARSET [OPTION...]
walk_views() {
	local size=$1 name=$1-$2
	stage "$size" pt "${@:3}"
	dismiss_warning
	expect_screen "live-$name"
	screen_keys Down Enter
	expect_screen "buffer-$name"
	screen_keys Tab Down
	expect_screen "snapshots-$name"
	screen_keys Tab
	expect_screen "log-$name"
	screen_keys '?'
	expect_screen "help-$name"
	stage "$size" many "${@:3}"
	dismiss_warning
	expect_screen "map-$name"
}

test_views_at_80x24_in_utf8() {
	walk_views 80x24 utf8
}

test_views_at_80x24_in_ascii() {
	walk_views 80x24 ascii --ascii
}

test_views_at_200x60_in_utf8() {
	walk_views 200x60 utf8
}

test_views_at_200x60_in_an_ascii_locale() {
	need tmux
	cat >stage-in-c <<-END
		#!/bin/sh
		LC_ALL=C exec "$STAGE" "\$@"
	END
	chmod +x stage-in-c
	STAGE=./stage-in-c walk_views 200x60 ascii
}

test_views_at_the_minimum_size() {
	walk_views 60x15 utf8
}

test_unknowns_and_trouble_show_as_such() {
	stage 80x24 trouble
	expect_screen trouble-live
	screen_keys Enter
	expect_screen trouble-buffer
	screen_keys Left
	expect_screen trouble-cut-buffer
}

test_sampling_is_labelled_and_its_keys_set_the_rate() {
	stage 80x24 sampled
	expect_screen sampled
	screen_keys ] m
	screen_wait 'full mode.* sampling$'
	screen_wait 'rate 1998 Hz '
	screen_resize 60x15
	screen_wait '^cpu-clock.* sampling$'
	screen_wait 'rate 1998 Hz '
}

# walk_triggers SIZE CHARSET [OPTION...]
walk_triggers() {
	stage "$1" triggers "${@:3}"
	expect_screen "triggered-$1-$2"
	screen_keys t
	expect_screen "triggers-$1-$2"
	screen_keys a
	expect_screen "picker-$1-$2"
}

test_triggers_and_the_function_picker() {
	walk_triggers 60x15 ascii --ascii
	walk_triggers 80x24 utf8
	screen_keys / order Enter
	screen_wait '^▸ on_order +gateway'
	screen_keys Escape
	expect_screen picker-80x24-utf8
	screen_keys Down Down Enter Enter
	screen_wait '^▸ 4  slow:1ms:parse_order@ga'
	screen_keys A every Enter
	screen_wait "^! 'every' is not a trigger"
	screen_keys :1s Enter
	screen_wait '^▸ 5  every:1s '
	screen_keys Home Down d
	wait_until asked 'trigger slow:1ms:parse_order@gateway|trigger every:1s|untrigger 2'
}

test_resizing_keeps_every_view() {
	local keys view
	stage 200x60 pt
	dismiss_warning
	for view in live: 'buffer:Down Enter' 'snapshots:Tab Down' log:Tab 'help:?'; do
		read -ra keys <<<"${view#*:}"
		((${#keys[@]} == 0)) || screen_keys "${keys[@]}"
		expect_screen "${view%:*}-200x60-utf8"
		screen_resize 59x15
		screen_wait 'too small: 59x15'
		screen_resize 80x24
		expect_screen "${view%:*}-80x24-utf8"
		screen_resize 200x60
	done
	screen_resize 20x5
	screen_wait 'too small'
	screen_keys q
	screen_wait_exit 0
}

test_lines_and_columns_count_only_without_a_real_size() {
	need tmux
	screen_start 80x24 env LINES=15 COLUMNS=60 "$STAGE" pt
	dismiss_warning
	expect_screen live-80x24-utf8
	screen_start 80x24 sh -c "stty rows 0 cols 0; LINES=10 COLUMNS=70 '$STAGE' pt"
	screen_wait 'too small: 70x10'
}

test_keys_become_requests() {
	stage 80x24 pt
	screen_keys s S z z + + + -
	wait_until asked 'snapshot key|snapshot key whole|pause|resume|tune buffer=16M snapshot=0B sample=0B rate=0 mode=-'
	screen_wait '^buffer 16M  snapshot 16M '
	screen_wait '#7 .* key '
	screen_keys '<' s
	wait_until grep -qzP 'snapshot=8M .*\nsnapshot key\n' requests
	screen_keys z
	screen_wait ' paused$'
	screen_wait 'z resume'
	screen_keys q
	screen_wait_exit 0
	screen_wait '^auxtop: saved 3 snapshots in auxtop-snapshots'
}

test_a_typed_size_is_checked_and_a_refusal_is_seen() {
	stage 80x24 pt
	screen_keys '=' 8Q Enter
	screen_wait "^! '8Q' is not a size; write a number"
	screen_keys BSpace M Home buffer= End ' mode=sample' Enter
	screen_wait 'sample mode'
	screen_wait '^buffer 8M '
	screen_keys '=' 64M Enter
	screen_wait '^! the kernel refused'
	screen_wait '^buffer 8M '
	screen_wait 'Log\(2\)'
}

# The keys of a terminal that is not the one named in TERM must not act as "[", which tunes.
test_unknown_escape_sequences_do_nothing() {
	stage 80x24 pt
	screen_tmux send-keys -l $'\e[1;99S\eOz\e[25;7~'
	screen_keys '=' 8M Enter
	wait_until grep -q tune requests
	assert_lacks "$(<requests)" whole
	assert_lacks "$(<requests)" pause
	assert_contains "$(<requests)" 'sample=0B'
}

watching_is() {
	[[ $(grep watch requests | tail -n 1) == "$1" ]]
}

test_the_gauge_is_read_only_while_it_shows() {
	local key
	stage 80x24 pt
	for key in Tab:unwatch BTab:watch '?:unwatch' '?:watch' Enter:watch BTab:unwatch Tab:watch; do
		screen_keys "${key%:*}"
		wait_until watching_is "${key#*:}"
	done
	screen_resize 30x10
	wait_until watching_is unwatch
}

test_512_cpus_can_be_searched_by_eye() {
	stage 80x24 many
	screen_keys Down Right End
	screen_wait '^▸511 '
	screen_keys Home Down Right o
	screen_wait '^holds 250 ms ▁▂▃▄▅▆▇█ 127 ms'
	screen_keys v
	screen_wait '^▸ 65 '
	screen_keys o
	screen_wait 'RATE↓'
	screen_wait '^▸434 .* 32M/s'
	screen_keys r i Home
	screen_wait '^▸  0 .* 64K/s'
	screen_wait '145 idle hidden  1-[0-9]+ of 367$'
	screen_keys End Enter
	screen_wait '^ CPU 434  tracing'
}

test_snapshots_can_be_pinned_noted_and_deleted() {
	stage 80x24 pt
	screen_keys Tab
	screen_wait '^▸ #5 '
	screen_keys p n 'größer' Left Left BSpace ss Enter
	screen_wait '^▸ #5 .* pinned g'
	screen_wait '^grösser$'
	screen_keys d
	screen_wait 'is pinned; p unpins it'
	screen_keys Down Down d
	screen_wait '^Delete snapshot #3 '
	screen_keys Enter s
	screen_wait '^  #6 '
	screen_wait '^▸ #3 '
	screen_keys d y
	screen_wait '^▸ #2 '
	wait_until screen_lacks '^  #3 '
	screen_keys Home s
	screen_wait '^▸ #7 '
}

test_a_hung_disk_does_not_freeze_the_screen() {
	touch slow-disk
	stage 80x24 pt
	screen_keys Tab
	screen_wait '^Reading the ring'
	screen_keys z Tab
	screen_wait ' paused$'
	screen_wait 'listening on port'
	rm slow-disk
	screen_keys BTab
	screen_wait '^▸ #5 '
}

test_the_log_scrolls_follows_and_filters() {
	stage 60x15 pt
	screen_keys BTab s s s s s s s s s s s s
	screen_wait 'snapshot +saved snapshot 17'
	screen_keys Home s
	screen_wait 'opened 7 events'
	screen_wait '^saved snapshot 18'
	screen_wait '[0-9] below$'
	screen_keys End
	screen_wait 'snapshot +saved snapshot 18'
	screen_keys / PORT Enter
	screen_wait 'listening on port'
	wait_until screen_lacks 'snapshot +saved'
	screen_keys i
	screen_wait 'No line matches'
}

# click COLUMN ROW [BUTTON], counted from 1.
click() {
	screen_tmux send-keys -l "$(printf '\e[<%d;%d;%dM' "${3:-0}" "$1" "$2")"
	[[ ${3:-} ]] || screen_tmux send-keys -l "$(printf '\e[<0;%d;%dm' "$1" "$2")"
}

test_the_mouse_selects_sorts_and_presses_keys() {
	need tmux
	screen_start 80x24 env TERM=xterm-256color "$STAGE" pt
	dismiss_warning
	click 20 6
	screen_wait '^▸  1 '
	click 20 6 65
	screen_wait '^▸  4 '
	click 51 4
	screen_wait 'RATE↓'
	click 20 5
	screen_wait '^ CPU 1  tracing'
	click 10 24
	screen_wait '\[Snapshots\]'
	click 27 24
	wait_until asked 'snapshot key'
	click 14 2
	screen_wait '^Set: snapshot=$'
	stage 80x24 pt --no-mouse
	assert_equal "$(screen_tmux display -p '#{mouse_any_flag}')" 0 "mouse reporting"
}

# colours_with VARIABLE=VALUE...: the kinds of colour on the screen.
colours_with() {
	screen_start 80x24 env "$@" "$STAGE" pt
	screen_wait 'q quit'
	screen_text -e | sed -nE 's/.*[[;]38;5;.*/256/p; s/.*[[;][34][0-7]m.*/8/p' | sort -u | xargs
}

test_colours_follow_the_terminal() {
	need tmux
	assert_equal "$(colours_with TERM=xterm-256color)" 256
	assert_equal "$(colours_with TERM=xterm NO_COLOR=)" 8
	assert_equal "$(colours_with TERM=vt100)" ""
	assert_equal "$(colours_with TERM=xterm-256color NO_COLOR=1)" ""
	dismiss_warning
	expect_screen live-80x24-utf8
}

test_hostile_text_stays_text() {
	need tmux
	screen_start 80x24 sh -c "read -r go; exec '$STAGE' hostile"
	screen_tmux pipe-pane "cat >'$PWD/sent'"
	screen_keys Enter
	dismiss_warning
	expect_screen hostile-live
	screen_keys Enter
	screen_wait '^ thread 4121 .x1b]0;owned'
	screen_keys Tab End n
	screen_wait '^Note on #1: .x1b]0;owned'
	screen_keys Enter Tab
	screen_wait 'output +%s%n.x0a.x0d.x08'
	wait_until grep -qa 'cannot read' sent
	assert_harmless sent
}

test_10000_random_keys_and_resizes_do_no_harm() {
	local run scene
	for run in 'pt 1 3000' 'many 2 1500' 'hostile 3 2000' 'trouble --ascii 4 2500' \
		'triggers 9 1000' 'sampled 5 1500' 'empty 6 500'; do
		scene=${run%% *}
		# shellcheck disable=SC2086 # the words are the arguments
		"$STAGE" $run </dev/null >"$scene.sent" 2>visited || fail "stage $run: $(<visited)"
		case $scene in
		empty) ;;
		triggers) assert_contains "$(<visited)" 'Triggers Choosing a function' ;;
		*) assert_matches "$(<visited)" '^Live Buffer .*Snapshots Log (Why )?Overview .*Help $' ;;
		esac
		assert_harmless "$scene.sent"
	done
	assert_equal "$(LC_ALL=C grep -caP '[\x80-\xff]' trouble.sent)" 0 "lines beyond ASCII"
}
