static inline unsigned hash(const unsigned char *bytes, long long n) {
  unsigned state = 2166136261u;
  for (long long i = 0; i < n; i++)
    state = (state ^ bytes[i]) * 16777619u;
  return state;
}
