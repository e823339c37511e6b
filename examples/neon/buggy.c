#include <arm_neon.h>
#include <string.h>

#include "kernels.h"

static float32x4_t leaky(float32x4_t x, float alpha) {
    return vbslq_f32(vcgtzq_f32(x), x, vmulq_n_f32(x, alpha));
}

void leaky_relu_f32(const float *x, float *out, int64_t n, float alpha) {
    int64_t i = 0;
    for (; i + 4 <= n; i += 4) vst1q_f32(out + i, leaky(vld1q_f32(x + i), alpha));
    if (i < n) {
        float tail[4];
        /* The bug: only the lanes that exist are stored, but a whole vector is loaded. */
        vst1q_f32(tail, leaky(vld1q_f32(x + i), alpha));
        memcpy(out + i, tail, (n - i) * sizeof *out);
    }
}

static int16x4_t rescale(uint16x4_t steps, float multiplier) {
    float32x4_t scaled = vmulq_n_f32(vcvtq_f32_u32(vmovl_u16(steps)), multiplier);
    return vqmovn_s32(vcvtnq_s32_f32(scaled));
}

static uint8x8_t rectify(uint8x8_t x, requantisation q) {
    /* The subtraction saturates at 0, which is the relu. */
    uint16x8_t steps = vmovl_u8(vqsub_u8(x, vdup_n_u8(q.input_zero)));
    int16x8_t scaled = vcombine_s16(rescale(vget_low_u16(steps), q.multiplier),
                                    rescale(vget_high_u16(steps), q.multiplier));
    return vqmovun_s16(vqaddq_s16(scaled, vdupq_n_s16(q.output_zero)));
}

void relu_qu8(const uint8_t *x, uint8_t *out, int64_t n, requantisation q) {
    int64_t i = 0;
    if (n >= 8) {
        uint8x8_t next = vld1_u8(x);
        for (; i + 8 <= n; i += 8) {
            uint8x8_t current = next;
            /* The bug: the load runs one step ahead, in the last step too. */
            next = vld1_u8(x + i + 8);
            vst1_u8(out + i, rectify(current, q));
        }
        if (i < n) {
            uint8_t tail[8];
            vst1_u8(tail, rectify(next, q));
            memcpy(out + i, tail, n - i);
        }
        return;
    }
    if (i < n) {
        uint8_t tail[8] = {0};
        memcpy(tail, x + i, n - i);
        vst1_u8(tail, rectify(vld1_u8(tail), q));
        memcpy(out + i, tail, n - i);
    }
}
