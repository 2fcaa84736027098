/* clock LIBRARY KERNEL...   prints each kernel's best time for a call of its `run_KERNEL`, in nanoseconds. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>
#include <xmmintrin.h>

#include "data.h"

enum { SAMPLES = 30, SAMPLE_NANOSECONDS = 40000, NO_DENORMALS = 0x8040 };

static _Alignas(4096) struct data data;

static uint32_t draw(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 33;
}

static double real(uint64_t *state) { return 1 + draw(state) % 4096 / 4096.0; }

static void fill(void) {
    uint64_t state = 1;
    for (int i = 0; i < ROOM; i++) {
        data.x[i] = real(&state), data.y[i] = real(&state), data.z[i] = real(&state);
        data.u[i] = real(&state), data.v[i] = real(&state), data.w[i] = real(&state);
        data.keys[i] = draw(&state) % 1000, data.table[i] = draw(&state) % 1000;
        data.sorted[i] = (i ? data.sorted[i - 1] : 0) + draw(&state) % 3;
        data.pixels[i] = draw(&state), data.canvas[i] = draw(&state);
    }
    for (int i = 0; i < NOISE; i++) data.noise[i] = draw(&state);
    data.n = 1000, data.side = 40, data.one = 1;
}

static double sample(void (*kernel)(struct data *), int calls) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int call = 0; call < calls; call++) kernel(&data);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / calls;
}

int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW);
    /* Only some builds would ask for this themselves, and their code could not show it. */
    _mm_setcsr(_mm_getcsr() | NO_DENORMALS);
    for (int at = 2; at < argc; at++) {
        char symbol[128];
        snprintf(symbol, sizeof symbol, "run_%s", argv[at]);
        void (*kernel)(struct data *) = library ? dlsym(library, symbol) : NULL;
        if (!kernel) return fprintf(stderr, "%s\n", dlerror()), 1;
        fill();
        sample(kernel, 1);
        double best = sample(kernel, 3);
        int calls = 1 + SAMPLE_NANOSECONDS / best;
        for (int round = 0; round < SAMPLES; round++) {
            double each = sample(kernel, calls);
            best = each < best ? each : best;
        }
        printf("%s %.1f\n", argv[at], best);
    }
}
