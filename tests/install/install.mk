INSTALL_TEST_PACKAGES := clang git lintian
CI_PACKAGES += $(INSTALL_TEST_PACKAGES)
TEST_PACKAGES += bash-completion fish less zsh

.PHONY: installs clean-root
installs: test-packages
	@scripts/install-packages $(DEB_PACKAGES) $(INSTALL_TEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) all workloads
	@BUILD=$(BUILD) tests/run tests/install/routes.sh tests/install/releases.sh $(TESTS)

# TESTS=... narrows the "make test" that runs in the root.
clean-root:
	@scripts/install-packages debootstrap tmux
	@BUILD=$(BUILD) TESTS='$(TESTS)' tests/run -v tests/install/clean_root.sh
