# SPDX-License-Identifier: GPL-2.0
# For run-guest: fetches and builds what a guest is made of, once, into $cache.
# apt runs on a private state, so nothing is installed and no root is needed.

# private_apt ARCH apt-get|apt-cache ARG...
private_apt() {
	local state=$cache/apt-$1
	local options=(-o "APT::Architecture=$1" -o "APT::Architectures=$1"
		-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
		-o Dir::State::status=/dev/null -o Debug::NoLocking=1
		-o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3 -qq)
	# Old lists name files that the mirrors have dropped.
	if [[ -z $(find "$state/updated" -mtime 0 2>/dev/null) ]]; then
		mkdir -p "$state/lists/partial" "$state/archives/partial"
		apt-get "${options[@]}" update >&2 && touch "$state/updated"
	fi
	"$2" "${options[@]}" "${@:3}"
}

# unpack ARCH FOLDER PACKAGE...
unpack() {
	local downloads deb
	downloads=$(mktemp -d "$work/deb.XXXXXX")
	(cd "$downloads" && private_apt "$1" apt-get download "${@:3}" >&2) ||
		die "cannot download ${*:3}"
	mkdir -p "$2"
	for deb in "$downloads"/*.deb; do
		dpkg -x "$deb" "$2"
	done
}

# dependency PACKAGE REGEX: the first match among the package's dependencies, if any.
dependency() {
	{ private_apt "$arch" apt-cache depends "$1" 2>/dev/null || true; } |
		awk -v wanted="$2" '$1 ~ /Depends:/ && $2 ~ wanted && !found++ { print $2 }'
}

find_release() {
	local image=linux-image-$series
	if [[ $series != *-* ]]; then
		image=$(dependency "linux-image-cloud-$arch" "^linux-image-${series:+${series}[.]}")
		[[ $image ]] || image=$(dependency "linux-image-$series-cloud-$arch" ^linux-image)
	fi
	echo "${image#linux-image-}"
}

fetch_kernel() {
	local headers
	release=$(find_release)
	[[ $release ]] || die "apt offers no Debian cloud kernel ${series:+$series }for $arch"
	echo "run-guest: fetching Linux $release" >&2
	headers=linux-headers-$release
	rm -rf "$kernel"
	unpack "$arch" "$kernel" "linux-image-$release" "$headers" "$(dependency "$headers" '-common$')"
	unpack "$host" "$kernel" "$(dependency "$headers" ^linux-kbuild)"
	sed -i "s| /usr/src/| $kernel/usr/src/|" "$kernel/usr/src/$headers/Makefile"
	[[ -d $kernel/lib/modules ]] || ln -s usr/lib "$kernel/lib"
	depmod -b "$kernel" "$release"
	echo "$release" >"$kernel/release"
}

build_module_and_tools() {
	local tool
	mkdir -p "$built/bin"
	cp "$here"/module/* "$built"
	if ! env -i PATH="$PATH" make -s -j2 -C "$kernel/usr/src/linux-headers-$release" M="$built" \
		ARCH="$kernel_arch" CROSS_COMPILE="$triple-" CONFIG_DEBUG_INFO_BTF_MODULES= modules \
		&>"$work/make.log"; then
		cat "$work/make.log" >&2
		die "the fakeaux module does not build for Linux $release"
	fi
	"$triple-strip" --strip-debug "$built/fakeaux.ko"
	for tool in "$here"/tools/*.c; do
		"$triple-gcc" -O2 -D_GNU_SOURCE -static -s -o "$built/bin/$(basename "$tool" .c)" "$tool"
	done
	touch "$built/ok"
}

# Sets $plugin. It reads the guest's registers through the frame pointer.
build_plugin() {
	local version sources=("$here"/plugin/* "$here/module/pt_request.h")
	version=$("${qemu[0]}" --version | awk -F '[ .]' 'NR == 1 { print $4 * 100 + $5 }')
	plugin=$cache/plugin-$version-$(cat "${sources[@]}" | cksum | cut -d' ' -f1).so
	[[ -e $plugin ]] || "$triple-gcc" -std=c11 -O2 -flto -fno-omit-frame-pointer -shared -fPIC \
		-fno-semantic-interposition "-DQEMU_VERSION=$version" -o "$plugin" "$here"/plugin/*.c
}

# Unpacks a package, and those that it needs, into $sysroot.
add_package() {
	local needed package new=() link
	needed=$(private_apt "$arch" apt-get install -s --no-install-recommends -q=0 "$1" 2>/dev/null |
		awk '$1 == "Inst" { print $2 }') || true
	[[ $needed ]] || echo "run-guest: $arch has no package $1" >&2
	for package in $needed; do
		[[ -e $sysroot/.unpacked-$package ]] || new+=("$package")
	done
	((${#new[@]} == 0)) || unpack "$arch" "$sysroot" "${new[@]}"
	for package in "${new[@]}"; do
		touch "$sysroot/.unpacked-$package"
	done
	# An absolute link would lead the linker out of the sysroot.
	while IFS= read -r link; do
		ln -sfnr "$sysroot$(readlink "$link")" "$link"
	done < <(find "$sysroot" -name '*.so*' -lname '/*')
	touch "$sysroot/.has-$1"
}

# Sets $kernel, $release, $built and $sysroot, and with -x $plugin.
fill_cache() {
	local package
	exec 9>"$cache/lock"
	flock 9
	kernel=$cache/kernel-$arch-${series:-default} sysroot=$cache/sysroot-$arch
	[[ -e $kernel/release ]] || fetch_kernel
	release=$(<"$kernel/release")
	built=$kernel/built-$(cat "$here"/module/* "$here"/tools/* | cksum | cut -d' ' -f1)
	[[ -e $built/ok ]] || build_module_and_tools
	[[ ! $executed ]] || build_plugin
	for package in busybox-static "${packages[@]}"; do
		[[ -e $sysroot/.has-$package ]] || add_package "$package"
	done
	exec 9>&-
}
