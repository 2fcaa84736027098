/* Interprets recursion, arithmetic on arrays, sorting, and counting the words of a file. */
#include <stddef.h>

void *luaL_newstate(void);
void luaL_openlibs(void *);
const char *lua_pushstring(void *, const char *);
int luaL_loadstring(void *, const char *);
int lua_pcallk(void *, int arguments, int results, int handler, long context, void *continuation);

static const char script[] =
    "local function fibonacci(n) if n < 2 then return n end return fibonacci(n - 1) + fibonacci(n - 2) end\n"
    "local sieve, primes = {}, 0\n"
    "for n = 1, 600000 do sieve[n] = true end\n"
    "for n = 2, #sieve do\n"
    "  if sieve[n] then primes = primes + 1 for m = 2 * n, #sieve, n do sieve[m] = false end end\n"
    "end\n"
    "local x, y = 0.1, 0.2\n"
    "for step = 1, 1500000 do x, y = 1 - 1.4 * x * x + y, 0.3 * x end\n"
    "local numbers = {}\n"
    "for n = 1, 50000 do numbers[n] = n * 7919 % 100003 end\n"
    "table.sort(numbers, function(a, b) return a > b end)\n"
    "local words, kinds = {}, 0\n"
    "for word in io.open(...):read(2000000):gmatch('%a+') do\n"
    "  if not words[word] then kinds = kinds + 1 end\n"
    "  words[word] = (words[word] or 0) + 1\n"
    "end\n"
    "print(fibonacci(29), primes, x < 2, numbers[1], kinds)\n";

int main(int argc, char **argv) {
    void *state = luaL_newstate();
    luaL_openlibs(state);
    if (argc != 2 || luaL_loadstring(state, script)) return 2;
    lua_pushstring(state, argv[1]);
    return lua_pcallk(state, 1, 0, 0, 0, NULL);
}
