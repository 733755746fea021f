#include <math.h>
#include <stddef.h>

/* A feedback delay. `line` holds `length` samples, and the function returns the next place in it. */
size_t echo(float *samples, size_t count, float *line, size_t length, size_t at, float feedback)
{
    for (size_t i = 0; i < count; i++) {
        float delayed = line[at], next = samples[i] + feedback * delayed;
        line[at] = fabsf(next) < 1e-20f ? 0 : next; /* Without this, the tail ends in subnormals. */
        samples[i] += 0.5f * delayed;
        at = (at + 1) % length;
    }
    return at;
}
