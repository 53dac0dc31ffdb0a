INSTALL_TEST_PACKAGES := clang git lintian
CI_PACKAGES += $(INSTALL_TEST_PACKAGES)
TEST_PACKAGES += bash-completion fish less zsh

.PHONY: installs clean-root debian13 debian13-root
installs: test-packages
	@scripts/install-packages $(DEB_PACKAGES) $(INSTALL_TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) all workloads
	@BUILD=$(BUILD) tests/run tests/install/routes.sh tests/install/releases.sh $(TESTS)

# TESTS=... narrows the "make test" that runs in the root.
clean-root:
	@scripts/install-packages debootstrap tmux
	@BUILD=$(BUILD) TESTS='$(TESTS)' tests/run -v tests/install/clean_root.sh

# Debian 13 has other major versions of libipt, OpenCSD, Capstone, perf, gcc and QEMU. Its root is
# kept outside the checkout, so that "make clean" leaves it and several checkouts can share it.
CI_PACKAGES += debootstrap debian-archive-keyring
DEBIAN13_ROOT ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/auxtop/debian13
DEBIAN13_TESTS := tests/unit $(patsubst %,tests/e2e/%.sh,dump flow import report views)
DEBIAN13_FOLDERS = $(CURDIR) $(abspath $(BUILD)) $(realpath $(AUXTOP_CAPTURES))
DEBIAN13_VARIABLES = $(foreach name,CI WERROR TEST_JOBS GUEST_KERNEL,$(if $($(name)),$(name)=$($(name)))) \
	AUXTOP_CAPTURES=$(realpath $(AUXTOP_CAPTURES))
IN_DEBIAN13 = scripts/debian-root run $(DEBIAN13_ROOT) $(DEBIAN13_FOLDERS:%=-b %) $(CURDIR) \
	$(DEBIAN13_VARIABLES)

debian13-root:
	@scripts/install-packages debootstrap debian-archive-keyring
	@scripts/debian-root create $(DEBIAN13_ROOT) trixie
	@mkdir -p $(BUILD)
	@$(IN_DEBIAN13) make test-packages
	@$(IN_DEBIAN13) scripts/install-packages $(ARM_SUBJECT_PACKAGES) systemd

debian13: debian13-root
	@$(IN_DEBIAN13) make -j$(JOBS) programs BUILD=$(BUILD)/debian13
	@$(IN_DEBIAN13) BUILD=$(BUILD)/debian13 tests/run $(or $(TESTS),$(DEBIAN13_TESTS))
