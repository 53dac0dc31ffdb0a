.PHONY: bench
bench: programs
	@BUILD=$(abspath $(BUILD)) bench/run $(BENCHES)
