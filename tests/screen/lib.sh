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
