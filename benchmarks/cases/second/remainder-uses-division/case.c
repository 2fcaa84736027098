/* Sums the last digits of many numbers. */
#include <stdio.h>

static unsigned numbers[4096];

__attribute__((noipa)) unsigned last_digits(const unsigned *numbers, int count) {
    unsigned sum = 0;
    for (int i = 0; i < count; i++) /* hot */
        sum += numbers[i] % 10;
    return sum;
}

int main(void) {
    unsigned sum = 0;
    for (int i = 0; i < 4096; i++)
        numbers[i] = i * 2654435761u;
    for (int round = 0; round < 20000; round++)
        sum += last_digits(numbers, 4096);
    printf("%u\n", sum);
}
