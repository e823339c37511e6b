/* Registers the two kernels of buggy.c or fixed.c, which know nothing of valfw. */
#include "valfw.h"

#include "kernels.h"

static void leaky_relu(valfw_call *call) {
    const valfw_tensor *x = valfw_get(call, "x"), *out = valfw_get(call, "out");
    leaky_relu_f32(x->data, out->data, x->size, (float)valfw_real(call, "alpha"));
}

static void relu(valfw_call *call) {
    const valfw_tensor *x = valfw_get(call, "x"), *out = valfw_get(call, "out");
    if (x->channel_axis >= 0 || out->channel_axis >= 0) {
        valfw_skip(call, "it takes one scale for each tensor");
        return;
    }
    requantisation q = {(int)x->zero_point, (int)out->zero_point, (float)(x->scale / out->scale)};
    relu_qu8(x->data, out->data, x->size, q);
}

int main(void) {
    valfw_kernel("leaky_relu", leaky_relu,
                 "dtypes: [f32], memory: [contiguous, offset], inplace: true");
    valfw_kernel("relu", relu,
                 "dtypes: {x: [qu8], out: [qu8]}, memory: [contiguous, offset], inplace: true");
    return valfw_serve();
}
