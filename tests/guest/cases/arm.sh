# Where the drivers of SPE and CoreSight, and arm64 itself, need more care than the usual.

guests test_arm_drivers amd64/6.1 arm64/6.12
test_arm_drivers() {
	need_perf
	guest -f "$RIG/cases/arm:/cases" <<-'END'
		run_checks /cases/checks.sh
		uname -r >/out/release
	END
	# Only 6.12 announces trace IDs. perf 6.1 refuses a file that repeats one, so it cannot judge.
	if [[ $(<out/release) != 6.1.* ]]; then
		assert_equal "$(zstd -qdc out/sinks/00000001.data.zst | od -An -v -tx8 -w8 |
			grep 0100001e7a | xargs)" '0100001e7a000110 0100001e7a000210'
	fi
	zstd -qd out/offline/00000001.data.zst -o offline.data
	assert_equal "$(perf script -D -i offline.data | awk '/TRCIDR0/ { print $2 }' | xargs)" 28800ea1
}
