// An instruction that cannot be translated is named.
// build: gcc-12 -O2 $SOURCE
// refused: lretq

#include "check.h"

int main(void) {
    __asm__ volatile("sub $128, %%rsp; mov %%cs, %%eax; push %%rax; lea 1f(%%rip), %%rax; push %%rax; lretq\n"
                     "1: add $128, %%rsp" ::: "rax");
    puts("finished");
}
