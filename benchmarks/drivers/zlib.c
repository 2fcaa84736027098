/* Compresses a file at two levels, and decompresses each result. */
#include <stdio.h>
#include <string.h>

int compress2(void *, unsigned long *, const void *, unsigned long, int level);
int uncompress(void *, unsigned long *, const void *, unsigned long);

static char text[4 << 20], packed[5 << 20], unpacked[4 << 20];

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) return 2;
    unsigned long length = fread(text, 1, sizeof text, file);
    for (int level = 1; level <= 6; level += 5) {
        unsigned long size = sizeof packed, restored = sizeof unpacked;
        if (compress2(packed, &size, text, length, level) || uncompress(unpacked, &restored, packed, size)) return 1;
        printf("%lu %d\n", size, memcmp(text, unpacked, length));
    }
    return 0;
}
