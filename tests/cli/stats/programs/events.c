/* Kernels whose mispredictions, misses and paths are known by construction. Usage: events KERNEL TRIPS */
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline)) void
#define KEEP __asm__ volatile("")
#ifndef STEP
#define STEP 1
#endif
static volatile unsigned sink;
unsigned table[1 << 18];

KERNEL coin(unsigned trips) {
    unsigned long state = 1;
    for (unsigned i = 0; i < trips; i++) {
        state = state * 6364136223846793005 + 1;
        if ((long)state < 0) { KEEP; sink++; } /* coin */
    }
}

KERNEL period(unsigned trips) {
    for (unsigned i = 0; i < trips; i++)
        if (i % 7 == 3) { KEEP; sink++; }
}

KERNEL walk(unsigned trips) {
    for (unsigned i = 0; i < trips; i++) /* walk */
        sink = table[i * STEP % (1 << 18)];
}

KERNEL together(unsigned trips) {
    for (unsigned i = 0; i < trips; i++) {
        volatile unsigned is_rare = i % (4 * STEP) == 0;
        if (is_rare) { KEEP; sink++; } /* first */
        sink = i;
        if (is_rare) { KEEP; sink--; } /* second */
    }
}

KERNEL interpret(unsigned trips) {
    static const void *const handlers[] = {&&add, &&scale, &&flip, &&again};
    static volatile unsigned char code[] = {0, 1, 2, 0, 3};
    unsigned at = 0, value = 1;
#define NEXT goto *handlers[code[at++]]
    NEXT;
add: value += sink;
    NEXT;
scale: value = STEP > 1 ? value / (sink + 3) + 1000000 : value * 3; /* scale */
    NEXT;
flip: value ^= sink;
    NEXT;
again: at = 0, sink = value & 1;
    if (--trips) NEXT;
}

int main(int argc, char **argv) {
    void (*kernels[])(unsigned) = {coin, period, walk, together, interpret};
    const char *initials = "cpwti";
    kernels[strchr(initials, argv[1][0]) - initials](atoi(argv[2]));
}
