// Nests, early exits, a switch and recursion, with no library.

#define APART __attribute__((noinline))
static volatile unsigned sink, seed = 1;

APART static unsigned next(void) { return (seed = seed * 1103515245 + 12345) >> 16; }

APART static void recurse(unsigned depth) {
    for (unsigned i = 0; i < depth; i++)
        if (next() & 1) recurse(depth - 1);
    sink++;
}

APART static void nest(unsigned rows) {
    for (unsigned row = 0; row < rows; row++) {
        if (next() % 5 == 0) continue;
        for (unsigned left = next() % 4; left; left--) {
            switch (next() % 7) {
                case 0: sink += 1; break;
                case 1: sink *= 3; // fall through
                case 2: sink ^= 5; break;
                case 3: continue;
                case 4: sink >>= 1; break;
                case 5: recurse(3); break;
            }
            if (next() % 9 == 0) break;
        }
        if (next() & 2) sink--;
    }
}

void _start(void) {
    nest(sink + 80);
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
}
