# Redis as the distribution ships it, for tests and benchmarks.

# start_redis LAUNCHER...: serves redis.sock in this folder, and sets $redis to its pid.
start_redis() {
	need redis-check-rdb redis-benchmark
	# One binary is both programs, and goes by the name that it is run under.
	cp "$(command -v redis-check-rdb)" redis-server
	"$@" ./redis-server --port 0 --unixsocket redis.sock --save '' >redis.log &
	# shellcheck disable=SC2034 # for the caller
	redis=$!
	wait_until test -S redis.sock
}
