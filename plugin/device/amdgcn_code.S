/* The table that amdgcn_code.h declares. */
	.macro code_object target
	.pushsection .rodata
1:	.asciz "\target"
2:	.incbin "plugin/device/amdgcn/\target\().hsaco", 4
3:	.popsection
	.quad 1b, 2b, 3b
	.endm

	.section .data.rel.ro, "aw"
	.balign 8
	.globl doorbell_amdgcn_copy_code
	.hidden doorbell_amdgcn_copy_code
doorbell_amdgcn_copy_code:
	.include "plugin/device/amdgcn/list.s"
	.quad 0, 0, 0

	.section .note.GNU-stack, "", @progbits
