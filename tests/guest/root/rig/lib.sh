# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What a case's script finds in the guest. It starts in $SCRATCH, and any command that
# fails ends it.

# shellcheck disable=SC3040 # busybox has pipefail
set -eu -o pipefail
export AUXTOP=/usr/local/bin/auxtop SCRATCH=/tmp/scratch LC_ALL=C.UTF-8 WAIT_LIMIT=60
mkdir -m 777 $SCRATCH
cd $SCRATCH

# shellcheck source=tests/assert.sh
. /rig/assert.sh
# shellcheck source=tests/tmux.sh
. /rig/tmux.sh
trap 'show_screen_on_failure $?' EXIT

# as_user COMMAND...: runs it as uid 1000.
as_user() {
	# shellcheck disable=SC2016 # the inner shell expands these
	su user -c 'PATH=$0 exec "$@"' -- "$PATH" "$@"
}

# set_parameter NAME VALUE: changes the running module, as in "set_parameter rate 0,4096".
set_parameter() {
	echo "$2" >"/sys/module/fakeaux/parameters/$1"
}
