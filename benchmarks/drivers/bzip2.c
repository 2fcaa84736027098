/* Compresses the start of a file, and decompresses the result. */
#include <stdio.h>
#include <string.h>

int BZ2_bzBuffToBuffCompress(char *, unsigned *, char *, unsigned, int block_size, int verbosity, int effort);
int BZ2_bzBuffToBuffDecompress(char *, unsigned *, char *, unsigned, int small, int verbosity);

static char text[5 << 19], packed[3 << 20], unpacked[5 << 19];

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) return 2;
    unsigned length = fread(text, 1, sizeof text, file), size = sizeof packed, restored = sizeof unpacked;
    if (BZ2_bzBuffToBuffCompress(packed, &size, text, length, 9, 0, 0)) return 1;
    if (BZ2_bzBuffToBuffDecompress(unpacked, &restored, packed, size, 0, 0)) return 1;
    printf("%u %d\n", size, memcmp(text, unpacked, length));
    return 0;
}
