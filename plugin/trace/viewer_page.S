	.section .rodata
	.globl doorbell_viewer_page
	.hidden doorbell_viewer_page
doorbell_viewer_page:
	.incbin "plugin/trace/viewer.html"
	.asciz "<script type=\"application/json\" id=\"events\">\n"

	.section .note.GNU-stack, "", @progbits
