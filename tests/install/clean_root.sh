# The README's two commands in a new Debian root that has only what the README asks for: make.

TIME_LIMIT=7200
WAIT_LIMIT=3600

# The machine's own source of Debian's packages.
debian_mirror() {
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $1" | sed -n 1p
}

# Writes ./enter, which runs a shell command in the checkout in ./root. Its mounts are private, and
# end with it. In a mere chroot the tests could make no namespaces.
write_enter() {
	cat >enter <<-'END'
		#!/bin/sh -e
		[ "${INSIDE:-}" ] || INSIDE=1 exec unshare --mount --propagation private "$0" "$@"
		mount --bind root root
		for folder in dev proc sys; do mount --rbind /$folder root/$folder; done
		cd root
		pivot_root . mnt
		umount --lazy /mnt
		cd /root/auxtop
		exec env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin:/sbin:/bin TERM=screen \
			SCRATCH="$SCRATCH" ${http_proxy:+"http_proxy=$http_proxy"} TESTS="$TESTS" sh -c "$1"
	END
	chmod +x enter
}

test_the_readmes_commands_work_in_a_clean_debian() {
	local suite mirror commands
	need_root
	need debootstrap tmux
	suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	mirror=$(debian_mirror "$suite")
	[[ $mirror ]] || skip "apt knows no Debian mirror for '$suite'; run apt-get update"
	debootstrap --variant=minbase --include=make "$suite" root "$mirror" >debootstrap.log ||
		fail "$(tail debootstrap.log)"
	apt-config dump | grep -i '^Acquire::.*::Proxy' >root/etc/apt/apt.conf.d/proxy || true
	cp /etc/hosts root/etc/hosts
	mkdir root/root/auxtop
	tar -xf "$(make -s -C "$ROOT" dist BUILD="$PWD")" -C root/root/auxtop --strip-components=1
	write_enter

	mapfile -t commands < <(sed -n 's/^    \(make [a-z]*\) .*/\1/p' "$ROOT/README.md")
	assert_equal "${commands[*]:0:3}" "make run make demo make test" "the README's first commands"
	screen_start 100x30 ./enter "${commands[0]}"
	wait_until screen_is_live_or_ended
	screen_keys s
	WAIT_LIMIT=60 screen_wait '#1 .* key '
	screen_text
	screen_keys q
	screen_wait_exit 0
	./enter 'build/auxtop report auxtop-snapshots --limit 3'
	./enter "${commands[2]}"
}

screen_is_live_or_ended() {
	[[ ! -s ${SCRATCH%/*}/screen.status ]] || fail "it ended before the screen opened"
	screen_shows '\[Live\]' || ! sleep 2
}
