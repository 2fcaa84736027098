// As much of a C library as zlib and zstd need, for any target. It stands in for each standard header.
#pragma once
#include <stddef.h>
#define assert(condition) ((void)0)
void *malloc(size_t);
void *calloc(size_t, size_t);
void free(void *);
void *memcpy(void *, const void *, size_t);
void *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
int memcmp(const void *, const void *, size_t);
