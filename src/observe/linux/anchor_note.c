/* The ELF note that observe/anchor.h describes. Linkers keep notes and list them in a program
 * header, so it can be found in memory. */
#include "observe/anchor.h"

/* Only assembly refers to this, so the compiler must keep it under that name. It is not const,
 * since a core file leaves out what cannot have changed. */
static const struct anchor *volatile noted_anchor __asm__("shale_noted_anchor")
    __attribute__((used)) = &own_anchor;

__asm__(".pushsection .note.shale, \"a\", %note\n"
        ".balign 4\n"
        ".long 6, 4, 1\n" /* The sizes of the name and the content, and the type. */
        ".asciz \"" ANCHOR_NOTE_NAME "\"\n"
        ".balign 4\n"
        ".long shale_noted_anchor - .\n"
        ".popsection");

_Static_assert(sizeof ANCHOR_NOTE_NAME == 6 && ANCHOR_NOTE_TYPE == 1, "the note is as described");
