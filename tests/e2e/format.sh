# Version 1 of the snapshot format, which has to be read for ever.

FIXTURE=$ROOT/tests/fixtures/ring-v1

test_version_1_is_listed_as_it_was() {
	assert_equal "$("$AUXTOP" verify "$FIXTURE")" "4 snapshots and 1 binary checked, 0 damaged"
	# Fields may have been added since.
	# shellcheck disable=SC2016 # jq expands these
	assert_json "$("$AUXTOP" ls "$FIXTURE" --json)" --slurpfile old "$FIXTURE.json" \
		'length == 4 and ([., $old] | transpose | all(. as [$now, $was] | $now | contains($was)))'
}

test_version_1_gives_its_samples_and_trace() {
	local file
	need_perf
	for file in "$FIXTURE"/0000000[12].data.zst; do
		zstd -qdf "$file" -o one.data
		perf --buildid-dir "$FIXTURE/auxtop-binaries" script -G -i one.data
	done >each
	assert_between "$(grep -c ' spin+0x' each)" 100 1000 "samples in spin"
	"$AUXTOP" export "$FIXTURE" --id 1-2 -o sampled.data
	diff each <(perf --buildid-dir "$FIXTURE/auxtop-binaries" script -G -i sampled.data)

	"$AUXTOP" export "$FIXTURE" --id 3-4 --format raw -o raw
	cellcheck -s raw
	assert_equal "$(stat -c %s raw)" \
		"$(jq -s '.[3].buffers[0].end - .[2].buffers[0].start' "$FIXTURE.json")" "bytes of trace"
}

test_version_1_ring_takes_more_snapshots() {
	cp -r "$FIXTURE" ring
	chmod go-w ring
	zstd -qd ring/00000001.data.zst -o one.data
	"$AUXTOP" import one.data -o ring --keep-count 2
	assert_json "$("$AUXTOP" ls ring --json)" '[.[].id] == [3, 4, 5]'
	"$AUXTOP" verify ring
}
