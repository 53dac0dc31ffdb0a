# SPDX-License-Identifier: GPL-2.0
# For run-guest: puts the guest's only file system together in $root.

# add_libraries FILE...: copies their interpreter and, recursively, their shared libraries.
add_libraries() {
	local library folder copy added=()
	for library in $({ readelf -dlW "$@" 2>/dev/null || true; } |
		sed -n 's/.*\(Shared library: \[\|program interpreter: \)\(.*\)\]/\2/p'); do
		copy=$root/lib/$triple/$library
		[[ $library != /* ]] || copy=$root$library
		[[ ! -e $copy ]] || continue
		for folder in {,"$sysroot"}{/usr,}"/lib/$triple" "/usr/$triple/lib" "${folders[@]}" ''; do
			[[ ! -e $folder/${library##*/} ]] || break
		done
		[[ $folder ]] || die "a program needs $library (try -p)"
		install -D "$folder/${library##*/}" "$copy"
		added+=("$copy")
	done
	((${#added[@]} == 0)) || add_libraries "${added[@]}"
}

add_program() {
	local file=$1
	if [[ $1 != */* ]]; then
		file=$sysroot/usr/bin/$1
		[[ -e $file || $arch != "$host" ]] || file=$(type -P "$1") || true
	fi
	[[ -f $file ]] || die "no such program: $1"
	cp "$file" "$root/usr/local/bin/${1##*/}"
}

# add_file PATH[:DEST]
add_file() {
	local destination=${1#*:}
	[[ $1 == *:* ]] || destination=$(realpath -s "$1")
	mkdir -p "$root/$(dirname "$destination")"
	cp -rLT "${1%%:*}" "$root/$destination"
}

# The drivers of the two ports, numbered in the order in which to load them.
add_kernel_modules() {
	local module number=10
	for module in $(modprobe -d "$kernel" -S "$release" -C /dev/null -a --show-depends \
		virtio_pci virtio_console | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
		xz -dcf "$module" >"$root/rig/modules/$number.ko"
		number=$((number + 1))
	done
}

# make_initramfs SCRIPT [ARG...]
make_initramfs() {
	local each
	root=$work/root
	cp -r "$here/root" "$root"
	mkdir -p "$root"/{bin,dev,etc,mnt,out,proc,rig/modules,run,sys,tmp}
	cp "$(find "$sysroot"{/usr,}/bin/busybox -print -quit 2>/dev/null || true)" "$root/bin/"
	cp "$built"/bin/* "$root/usr/local/bin/"
	cp "$built/fakeaux.ko" "$root/rig/"
	add_kernel_modules

	cp "$1" "$root/rig/script"
	for each in "${@:2}"; do
		printf '%s\n' "$each"
	done >"$root/rig/args"
	for each in "${programs[@]}"; do
		add_program "$each"
	done
	add_libraries "$root"/usr/local/bin/*
	for each in "${folders[@]}"; do
		add_file "$each"
		add_libraries "$each"/*
		printf '%s:' "$(realpath -s "$each")"
	done >"$root/rig/path"
	for each in "${files[@]}"; do
		add_file "$each"
	done

	[[ ! $interactive ]] || infocmp -x | tic -x -o "$root/etc/terminfo" -

	chmod -R a+rX "$root"
	(cd "$root" && find . | cpio -o -H newc -R 0:0 --quiet) >"$work/initrd"
}
