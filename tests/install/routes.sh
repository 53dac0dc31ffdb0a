# auxtop installed from the package, the tarball and a clone, with the sources gone. Each route is
# also one of the builds that must give no warning. Nothing is installed outside the test's folder.

TIME_LIMIT=600
export WERROR=1
unset CC CFLAGS CPPFLAGS LDFLAGS PREFIX DESTDIR

# unpack_sources: this tree's tarball, unpacked as ./sources.
unpack_sources() {
	local tarball
	tarball=$(make -s -C "$ROOT" dist BUILD="$PWD/dist")
	mkdir sources
	tar -xf "$tarball" -C sources --strip-components=1
	rm -r dist
}

# in_sources MAKE_ARG...
in_sources() {
	env -u BUILD make --no-print-directory -C sources -j"$(nproc)" "$@" &>make.log || fail "make $*: $(tail -n 40 make.log)"
	assert_lacks "$(<make.log)" "warning:"
}

# assert_complete PREFIX ZSH_FOLDER PROGRAM: all is there, and the unit starts PROGRAM.
assert_complete() {
	local page
	for page in "$ROOT"/man/*; do
		compgen -G "$1/share/man/man${page##*.}/${page##*/}*" >/dev/null || fail "no $page in $1"
	done
	cmp "$ROOT/completions/auxtop.bash" "$1/share/bash-completion/completions/auxtop"
	cmp "$ROOT/completions/auxtop.zsh" "$1/share/zsh/$2/_auxtop"
	cmp "$ROOT/completions/auxtop.fish" "$1/share/fish/vendor_completions.d/auxtop.fish"
	for page in $("$AUXTOP" --complete '' | awk -F '\t' 'NF > 1 { print $1 }'); do
		zgrep -q "$page" "$1/share/man/man1/auxtop-$page.1"* || fail "no page for $page in $1"
	done
	assert_contains "$(<"$1/share/doc/auxtop/docs/tutorial.md")" '[The screen](screen.md'
	assert_lacks "$(<"$1/share/doc/auxtop/docs/tutorial.md")" '](../man/'
	assert_contains "$(<"$1/share/doc/auxtop/docs/recipes.md")" '](performance.md#'
	cmp "$ROOT/dist/systemd/sysusers.conf" "$1/lib/sysusers.d/auxtop.conf"
	assert_contains "$(<"$1/lib/systemd/system/auxtop@.service")" "ExecStart=\"$3\" record "
}

# does_its_job PROGRAM: records, snapshots and reports.
does_its_job() {
	local file
	AUXTOP=$1
	start_recording -e cpu-clock:u -o ring -- "$PROGRAMS/busy" 600
	wait_until snapshot_names_the_work
	stop_recording
	"$AUXTOP" verify ring
	zstd -qd "$file" -o perf.data
	assert_contains "$(perf script -i perf.data)" busy
}

snapshot_names_the_work() {
	file=$("$AUXTOP" snap ring)
	[[ $("$AUXTOP" report --json "$file" | jq '.functions[0].object') == *'/busy"' ]]
}

test_the_package() {
	local package program=$PWD/root/usr/bin/auxtop
	need dh lintian
	need_perf
	need_perf_events
	unpack_sources
	in_sources deb
	package=$(tail -n 1 make.log)
	mv "sources/$package" auxtop.deb
	rm -r sources
	lintian --fail-on error,warning --display-info auxtop.deb | tee lintian.log
	assert_lacks "$(<lintian.log)" hardening
	assert_matches "$(dpkg-deb -f auxtop.deb Depends)" 'libopencsd.*libzstd'

	assert_matches "$(apt-get install --simulate --reinstall ./auxtop.deb)" '^Inst auxtop '
	dpkg-deb -x auxtop.deb root
	assert_complete root/usr vendor-completions /usr/bin/auxtop
	assert_equal "$("$program" --version | head -n 1)" "auxtop $(dpkg-deb -f auxtop.deb Version)"
	assert_matches "$("$program" --version)" 'cs_etm +yes, built with OpenCSD'
	assert_matches "$("$program" --version)" 'disassembler +yes, built with Capstone'
	does_its_job "$program"
}

test_the_tarball_without_git_or_optional_libraries() {
	local prefix="$PWD/my tools" library
	need_perf
	need_perf_events
	unpack_sources
	mkdir bin
	printf '#!/bin/sh\ntouch "%s/git-ran"; exit 1\n' "$PWD" >bin/git
	chmod +x bin/git
	PATH=$PWD/bin:$PATH in_sources install PREFIX="$prefix" CFLAGS=-O0 LIBIPT=0 OPENCSD=0 CAPSTONE=0
	[[ ! -e git-ran ]] || fail "the build ran git"
	rm -r sources

	assert_complete "$prefix" site-functions "$prefix/bin/auxtop"
	does_its_job "$prefix/bin/auxtop"
	for library in libipt OpenCSD Capstone; do
		assert_matches "$("$AUXTOP" --version)" " no, built without $library"
		assert_lacks "$(ldd "$AUXTOP")" "${library,,}"
	done
	refuses_what_it_cannot_decode
}

# The bytes still come out, for a machine that has the decoder.
refuses_what_it_cannot_decode() {
	local pt=("$ROOT/tests/fixtures/ring-v1" --id 3) etm=("$ROOT/tests/fixtures/ring-v1" --id 9)
	assert_refused 1 "built without libipt" "build again" "$AUXTOP" report "${pt[@]}"
	assert_refused 1 "built without libipt" "build again" "$AUXTOP" dump "${pt[@]}"
	assert_refused 1 "built without OpenCSD" "build again" "$AUXTOP" report "${etm[@]}"
	"$AUXTOP" export "${pt[@]}" -o pt.data
	assert_contains "$(perf script -D -i pt.data 2>&1)" PSB
	assert_refused 1 "built without a disassembler" return-probes \
		"$AUXTOP" record -e cpu-clock:u --trigger slow:1ms:busy_loop -o slow -- "$PROGRAMS/busy" 1
}

test_a_clone_with_clang() {
	local program=$PWD/stage/usr/local/bin/auxtop
	need clang git
	need_perf
	need_perf_events
	unpack_sources
	git -C sources init -q
	git -C sources add .
	git -C sources -c user.name=test -c user.email=test@invalid commit -qm "The sources"
	mv sources origin
	git clone -q "file://$PWD/origin" sources
	in_sources install DESTDIR="$PWD/stage" CC=clang CFLAGS='-O0 -frecord-command-line' \
		LDFLAGS=-Wl,--build-id=0xfeedc0de
	assert_equal "$(git -C sources status --porcelain)" "" "what the build left in the checkout"
	assert_matches "$(readelf -p .GCC.command.line "$program")" 'clang.* -O0 '
	assert_contains "$(readelf -n "$program")" feedc0de

	cp -a stage spare
	touch spare/usr/local/bin/other
	in_sources uninstall DESTDIR="$PWD/spare"
	assert_equal "$(find spare ! -type d -o -name '*auxtop*')" spare/usr/local/bin/other "what is left"
	rm -rf origin sources

	assert_complete stage/usr/local site-functions /usr/local/bin/auxtop
	does_its_job "$program"
}

test_the_tarball_has_all_that_git_has() {
	need git
	unpack_sources
	# A tree that came from a tarball has nothing to compare with.
	[[ -e $ROOT/.git ]] || return 0
	git -C "$ROOT" ls-files | sort >tracked
	find sources ! -type d -printf '%P\n' | sort >packed
	assert_equal "$(comm -23 tracked packed)" "" "what the tarball lacks"
}
