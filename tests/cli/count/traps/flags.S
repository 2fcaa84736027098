// Flags pass through every kind of edge, and through instructions that only seem to replace them.
// build: gcc-12 -nostdlib -static-pie $SOURCE
// build: gcc-12 -nostdlib -static -Wl,--omagic,--no-warn-rwx-segments $SOURCE
// check: stepping

#include "bare.h"
        .equ STATUS, 0x8d5
        .macro survives what:vararg
        push rbx
        popfq
        jmp 8f
        ud2
8:      \what
9:      pushfq
        pop rax
        and eax, STATUS
        expect eax, ebx
        .endm

_start: mov r12d, STATUS
1:      mov ebx, r12d
        and ebx, STATUS
        xor ecx, ecx
        lea r13, [rip + leaf]
        survives shl edx, cl
        survives shld edx, esi, cl
        survives repe cmpsb
        survives jo 9f
        survives call leaf
        survives call r13
        survives call through
        sub r12d, 0x45
        jns 1b

        stc                             // inc replaces all but the carry.
        jmp 2f
        ud2
2:      inc eax
        jnc fail
        exit 0
through: jmp r13
leaf:   ret
