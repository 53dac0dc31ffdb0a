# arm64 code for the unit tests to disassemble and unwind, on any host.
ARM_CC := $(shell command -v aarch64-linux-gnu-gcc)
TEST_TARGETS += $(if $(ARM_CC),$(BUILD)/tests/arm64/code.so)

$(BUILD)/tests/arm64/code.so: tests/arm64/code.S
	$(call step,AS,$<) $(ARM_CC) -nostdlib -shared -o $@ $<
