BENCH_PACKAGES := htop time

ifeq ($(LIBIPT),1)
BENCH_TARGETS := $(BUILD)/bench/bare_decode
else
EXCLUDED_SOURCES += bench/bare_decode.c
endif
$(BUILD)/bench/bare_decode: bench/bare_decode.c $(BUILD)/libauxtop.a
	$(call step,CC,$<) $(LINK) $(TEST_FLAGS) -o $@ $^ $(LIBS)

.PHONY: bench
bench:
	@scripts/install-packages $(BUILD_PACKAGES) $(LIB_PACKAGES) $(TEST_PACKAGES) $(CI_PACKAGES) \
		$(BENCH_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) programs $(BENCH_TARGETS) \
		$(if $(filter pause-more,$(or $(BENCHES),pause-more)),cross)
	@BUILD=$(abspath $(BUILD)) bench/run $(BENCHES)
