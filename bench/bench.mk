BENCH_PACKAGES := htop time

.PHONY: bench
bench:
	@scripts/install-packages $(BUILD_PACKAGES) $(LIB_PACKAGES) $(TEST_PACKAGES) $(CI_PACKAGES) \
		$(BENCH_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) programs $(if $(filter pause-more,$(or $(BENCHES),pause-more)),cross)
	@BUILD=$(abspath $(BUILD)) bench/run $(BENCHES)
