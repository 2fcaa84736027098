/* Adds the row above to each row of an image, in place. */
#include <stdio.h>

static unsigned char image[64 * 2049];

__attribute__((noinline)) void add_above(unsigned char *to, const unsigned char *from, long rows, long width) {
    for (long y = 1; y < rows; y++)
        for (long x = 0; x != width; x++) /* hot */
            to[y * width + x] = from[y * (width + 1) + x] + to[(y - 1) * width + x];
}

int main(int count, char **words) {
    for (int x = 0; x < 2048; x++)
        image[x] = x;
    for (int round = 0; round < 6000; round++)
        add_above(image, image + count, 63 + count, 2047 + count);
    printf("%d\n", image[63 * 2048 + 77]);
}
