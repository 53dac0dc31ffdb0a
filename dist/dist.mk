# make install, uninstall, dist and deb.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/auxtop
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
FISHDIR ?= $(PREFIX)/share/fish/vendor_completions.d
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d

DEB_PACKAGES := build-essential debhelper
CI_PACKAGES += $(DEB_PACKAGES)

# Calls the function $1 with the source, the destination and the mode of each installed file.
define each_installed_file
$(call $1,$(AUXTOP),$(BINDIR)/auxtop,755)
$(foreach page,$(wildcard man/*.[1-8]),
$(call $1,$(page),$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(notdir $(page)),644))
$(foreach page,README.md LICENSE $(wildcard docs/*.*),
$(call $1,$(page),$(DOCDIR)/$(page),644))
$(call $1,completions/auxtop.bash,$(BASHDIR)/auxtop,644)
$(call $1,completions/auxtop.zsh,$(ZSHDIR)/_auxtop,644)
$(call $1,completions/auxtop.fish,$(FISHDIR)/auxtop.fish,644)
$(call $1,dist/systemd/auxtop@.service,$(UNITDIR)/auxtop@.service,644)
$(call $1,dist/systemd/sysusers.conf,$(SYSUSERSDIR)/auxtop.conf,644)
endef
install_file = $(if $(V),,@)install -D -m $3 $1 "$(DESTDIR)$2"
remove_file = $(if $(V),,@)rm -f "$(DESTDIR)$2"

# PAGE:COMMAND, so that "man auxtop-COMMAND" finds its page.
MAN_LINKS := auxtop.1:browse auxtop-report.1:dump ../man7/auxtop-triggers.7:trigger \
	$(addprefix auxtop-record.1:,attach snap status set pause resume stop doctor) \
	$(addprefix auxtop-ring.1:,ls verify pin unpin note rm import export)
link_page = $(firstword $(subst :, ,$1))
link_path = "$(DESTDIR)$(MANDIR)/man1/auxtop-$(lastword $(subst :, ,$1)).1"

RELEASE := auxtop-$(VERSION)
TARBALL := $(BUILD)/$(RELEASE).tar.gz
RELEASE_FILES := .ci .clang-format .clang-tidy .gitignore .shellcheckrc LICENSE Makefile README.md \
	bench completions debian dist docs man scripts src tests

.PHONY: install uninstall dist deb
install: $(AUXTOP)
	$(call each_installed_file,install_file)
	@$(foreach link,$(MAN_LINKS),ln -sf $(call link_page,$(link)) $(call link_path,$(link)) &&) true
	@# Remove the links into man/ and tests/, which do not resolve in the installed docs.
	@sed -i -E 's,\[([^]]*)\]\((\.\./)?(man|tests)/[^)]*\),\1,g' \
		"$(DESTDIR)$(DOCDIR)"/README.md "$(DESTDIR)$(DOCDIR)"/docs/*.md
	@sed -i "s|^ExecStart=auxtop |ExecStart=\"$(BINDIR)/auxtop\" |" \
		"$(DESTDIR)$(UNITDIR)/auxtop@.service"
	@echo "Installed $(DESTDIR)$(BINDIR)/auxtop, with its manual, completions and systemd unit"

uninstall:
	$(call each_installed_file,remove_file)
	@rm -f $(foreach link,$(MAN_LINKS),$(call link_path,$(link)))
	@rmdir "$(DESTDIR)$(DOCDIR)/docs" "$(DESTDIR)$(DOCDIR)" 2>/dev/null || true

dist:
	@mkdir -p $(BUILD)
	@tar -czf $(TARBALL) --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX \
		--exclude-backups --transform='s,^,$(RELEASE)/,S' $(RELEASE_FILES)
	@echo $(TARBALL)

# Built from the tarball, so that debhelper leaves nothing in the checkout.
deb: dist
	@scripts/install-packages $(BUILD_PACKAGES) $(LIB_PACKAGES) $(DEB_PACKAGES)
	@rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb && tar -xf $(TARBALL) -C $(BUILD)/deb
	@cd $(BUILD)/deb/$(RELEASE) && env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u DESTDIR \
		dpkg-buildpackage --build=binary --no-sign --jobs-try=$(JOBS)
	@mv $(BUILD)/deb/*.deb $(BUILD) && rm -rf $(BUILD)/deb
	@ls $(BUILD)/auxtop_$(VERSION)_*.deb
