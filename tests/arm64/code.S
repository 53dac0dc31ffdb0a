/* Functions for tests/unit/arm64_code_test.c, which counts their instructions. They never run. */
	.arch armv8.8-a+sve

	.macro function name
	.type \name, %function
\name:
	.cfi_startproc
	.endm

	.macro end name
	.cfi_endproc
	.size \name, . - \name
	.endm

	.macro save_frame
	stp x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 29, -16
	.cfi_offset 30, -8
	.endm

function atomics
	ldaddal w1, w2, [x0]
	ldapr x1, [x0]
	cbz x1, 1f
	ptrue p0.s
	ld1w z0.s, p0/z, [x0]
	ret
1:	casal x1, x2, [x0]
	ret
	udf 0
end atomics

function signed_return
	paciasp
	blraa x1, x2
	cbz x0, 1f
	retaa
1:	retab
end signed_return

function consistent_branch
	cmp x0, 0
	bc.eq atomics
	ret
end consistent_branch

function signed_jump
	nop
	cbz x0, 1f
	braa x1, x2
1:	ret
end signed_jump

/* A branch that is newer than Armv8.8 could lead to another exit. */
function unknown_branch
	nop
	.inst 0x74000040
	ret
end unknown_branch

function leaf
	nop
	ret
end leaf

function middle
	save_frame
	bl leaf
	nop
end middle

function outer
	save_frame
	bl middle
	nop
end outer

/* It has one vector below its return address, so its frame's address is sp + 16 + 8 * VG. */
function vector_frame
	save_frame
	addvl sp, sp, -1
	.cfi_escape 0x0f, 8, 0x8f, 16, 0x92, 46, 0, 0x38, 0x1e, 0x22
	nop
end vector_frame
