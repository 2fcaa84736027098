// Runs a function in each of 3,000 mappings, and prints how many bytes its parent read meanwhile.

#include "traps/check.h"

static long read_by_parent(void) {
    char path[64];
    long bytes = -1;
    sprintf(path, "/proc/%d/io", getppid());
    FILE *file = fopen(path, "r");
    assert(file && fscanf(file, "rchar: %ld", &bytes) == 1);
    return bytes;
}

int main(void) {
    long before = read_by_parent();
    REPEAT(3000) {
        // The second page keeps the kernel from joining the mappings.
        char *page = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(emit(page, repeat), 4096, PROT_READ | PROT_EXEC);
        assert(run(page) == repeat);
    }
    printf("%ld", read_by_parent() - before);
}
