# The scripts behind "make run" and "make test", against stand-ins for apt and sudo.

# stand_in NAME SCRIPT: a command in ./bin, which notes its arguments in ./calls.
stand_in() {
	mkdir -p bin
	printf '#!/bin/sh\necho "%s $*" >>calls\n%s\n' "$1" "$2" >"bin/$1"
	chmod +x "bin/$1"
}

# unprivileged SCRIPT ARG...: runs one of scripts/ with the stand-ins, and not as root.
unprivileged() {
	local drop=()
	((EUID != 0)) || drop=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	cp "$ROOT/scripts/$1" .
	: >calls
	chmod -R a+rwX .
	PATH=$PWD/bin:$PATH "${drop[@]}" "./$1" "${@:2}"
}

test_only_missing_packages_are_installed() {
	stand_in dpkg-query 'case $* in *present) echo "ii " ;; *removed) echo "rc " ;; esac'
	stand_in apt-get ''
	stand_in sudo ''
	assert_status 0 unprivileged install-packages present removed absent
	assert_equal "$stdout" "Installing through sudo: removed absent"
	assert_matches "$(<calls)" '^sudo .*apt-get .* install .*recommends removed absent$'

	assert_status 0 unprivileged install-packages present
	assert_equal "$stdout" ""
	assert_lacks "$(<calls)" apt-get
}

test_no_test_package_starts_a_server() {
	assert_status 0 make -s -n -C "$ROOT" test-packages
	assert_contains "$stdout" ' redis-tools '
	assert_equal "$(xargs -n 1 <<<"$stdout" | grep -xE 'nginx.*|postgresql.*|redis|redis-server|prometheus' || true)" ''
}

test_live_screen_takes_sudo_only_if_refused() {
	stand_in sudo ''
	stand_in allowed ''
	stand_in refused 'exit 1'
	assert_status 0 unprivileged run-live allowed -a
	assert_equal "$(<calls)" $'allowed doctor --check\nallowed -a'

	assert_status 0 unprivileged run-live refused -a
	assert_equal "$(<calls)" $'refused doctor --check\nsudo refused -a'
	assert_contains "$stdout" "sudo refused -a"
}
