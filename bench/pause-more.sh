# The slower rows of pause.sh: lower rates, large buffers, and SPE on arm64.

# shellcheck source=bench/pause.sh
. "$ROOT/bench/pause.sh" more
