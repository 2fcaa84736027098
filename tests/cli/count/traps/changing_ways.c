// Branches and indirect calls change their habits after the code was laid out for the old ones, and
// generated code is patched while it is hot.
// build: gcc-12 -O2 -static $SOURCE
// check: stepping

#include "check.h"

#define STEP(name, work) __attribute__((noipa)) static unsigned name(unsigned n) { return work; }
STEP(add, n + 7) STEP(twice, 2 * n + 1) STEP(flip, ~n) STEP(third, n / 3) STEP(square, n * n + 5)
static unsigned (*const steps[])(unsigned) = {add, twice, flip, third, square};

int main(void) {
    // mov [rsi], dil; mov al, 0; ret
    char *code = mmap((void *)0x70000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, "\x40\x88\x3e\xb0\x00\xc3", 6);
    unsigned sum = 1;
    for (int phase = 0; phase < 12; phase++) {
        char elsewhere;
        REPEAT(25) {
            if (repeat % 12 > phase) sum = steps[(phase + (repeat % 4 ? 0 : repeat)) % 5](sum);
            else if (sum & 4) sum = add(sum);
            assert(((char (*)(int, char *))code)(99, &elsewhere) == phase);
        }
        // Each of these stops the program, which lets hot code be found.
        REPEAT(16) munmap(0, 0);
        assert(((char (*)(int, char *))code)(phase + 1, code + 4) == phase + 1);
    }
    printf("%u\n", sum);
}
