// The dot product of two vectors.
#include <cstdio>
#include <vector>

__attribute__((noinline)) float dot(const std::vector<float> &a, const std::vector<float> &b) {
    float sum = 0;
    for (std::size_t i = 0; i < a.size(); i++) /* hot */
        sum += a[i] * b[i];
    return sum;
}

int main() {
    std::vector<float> a(2048, 1), b(2048, 2);
    long total = 0;
    for (int round = 0; round < 120000; round++) {
        a[round % 2048] = round % 3;
        total += dot(a, b);
    }
    std::printf("%ld\n", total);
}
