# What the tests of the screen share.

# shellcheck disable=SC2034 # the tests use it
STAGE=$BUILD/tests/screen/stage

screen_equals() {
	screen_text >actual && cmp -s actual "$1"
}

# expect_screen NAME
expect_screen() {
	local expected=$ROOT/tests/screen/expected/$1.txt
	if [[ ${UPDATE_SCREENS:-} ]]; then
		sleep 0.5
		screen_text >"$expected"
	fi
	(wait_until screen_equals "$expected") || fail "$(diff -u "$expected" actual)"
}

# assert_harmless FILE: what was sent to a terminal has none of the hostile bytes.
assert_harmless() {
	assert_equal "$(LC_ALL=C grep -caP '\e\]|\a|\xe2\x80\xae|\xff' "$1")" 0 "hostile lines"
	grep -qaF '\x1b]0;' "$1" || fail "the hostile text was never drawn"
}

# browse SIZE ARG...
browse() {
	screen_start "$1" "$AUXTOP" browse "${@:2}"
	screen_wait 'q quit'
}

# step KEY... REGEX: presses the keys, and waits for what they lead to.
step() {
	screen_keys "${@:1:$#-1}"
	screen_wait "${*: -1}"
}

# go_to VIEW: presses Tab until the browser shows that view.
go_to() {
	local shown
	screen_wait '\[[A-Z][a-z]+\].* Packets|\[Packets\]'
	while shown=$(screen_text | grep -m1 -E 'Overview.* .?Functions' | grep -oE '\[[A-Za-z]+\]') &&
		[[ $shown != "[$1]" ]]; do
		screen_keys Tab
		wait_until screen_lacks "\\${shown%]}\\]"
	done
}
