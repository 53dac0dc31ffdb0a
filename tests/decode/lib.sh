# What the tests of decoding share.

# need_decoder LIBRARY
need_decoder() {
	[[ $(ldd "$AUXTOP") == *"$1"* ]] || skip "auxtop was built without $1"
}
