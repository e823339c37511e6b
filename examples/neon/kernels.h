#include <stdint.h>

typedef struct {
    int input_zero, output_zero;
    float multiplier; /* the input's scale over the output's */
} requantisation;

void leaky_relu_f32(const float *x, float *out, int64_t n, float alpha);
void relu_qu8(const uint8_t *x, uint8_t *out, int64_t n, requantisation q);
