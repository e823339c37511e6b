/* Right kernels, in C that is also C++. The program's argument plants a fault in relu, which shows
 * only when x has 5 elements or more. */
#include "valfw.h"

#include <limits.h>
#include <math.h>

static const char *fault = "";
static volatile float sink;

static int planted(const char *name) { return !strcmp(fault, name); }

static float *element(const valfw_tensor *tensor, int64_t position) {
    return (float *)valfw_at(tensor, position);
}

/* x[n] of the last row. */
static float *past_the_end(const valfw_tensor *tensor) {
    return element(tensor, tensor->size - 1) + tensor->strides[tensor->ndim - 1];
}

static void hang(void) {
    char name[32];
    snprintf(name, sizeof name, "%d.hangs", (int)getpid());
    close(open(name, O_CREAT | O_WRONLY, 0600));
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    for (;;) poll(NULL, 0, 10);
}

static void misbehave(valfw_call *call, const valfw_tensor *x, const valfw_tensor *out) {
    volatile int most = INT_MAX, *nowhere = NULL;
    float copy[64];
    int i;
    if (strstr(fault, "prints")) printf("<%d elements>", (int)x->size);
    if (strstr(fault, "wrong")) *element(out, 2) += 1;
    if (strstr(fault, "crashes")) raise(SIGSEGV);
    if (strstr(fault, "hangs")) hang();
    if (planted("writes after")) *past_the_end(out) = 1;
    if (planted("writes before")) element(out, 0)[-2] = 1;
    if (planted("writes gap")) element(out, 0)[1] = *element(out, 0);
    if (planted("changes input")) *element(x, 1) = 7;
    if (planted("reads after")) sink = *past_the_end(x); /* line: read */
    if (planted("reads before")) sink = element(x, 0)[-1];
    if (planted("reads gap")) sink = element(x, 0)[1];
    if (planted("copies too much")) memcpy(copy, x->data, (size_t)x->size * 4 + 1); /* line: copy */
    if (planted("overflows")) most = most + (int)x->size; /* line: overflow */
    if (planted("follows null")) *nowhere = 1; /* line: null */
    if (planted("exits")) exit(0);
    if (planted("reads stdin") && getchar() != EOF) abort();
    if (planted("forks") && fork() < 0) abort();
    if (planted("sleeps")) poll(NULL, 0, 20);
    if (planted("skips")) valfw_skip(call, "%d is too many", (int)x->size);
    if (planted("fails")) valfw_fail(call, "status %d", -3);
    if (planted("misspells")) valfw_get(call, "y");
    for (i = 0; planted("floods") && i <= 20000; i++) printf("line %d of the flood\n", i);
    if (planted("floods")) abort();
#ifdef __cplusplus
    if (planted("throws")) throw std::runtime_error("out of scratch");
    if (planted("throws refusal")) throw std::invalid_argument("too long");
#endif
}

static void relu(valfw_call *call) {
    const valfw_tensor *x = valfw_get(call, "x"), *out = valfw_get(call, "out");
    static const void *seen;
    static int calls;
    int64_t i, negatives = 0, size = x->size - (planted("leaves one") && x->size >= 5);
    if (planted("caches") && seen == x->data) return;
    if (planted("tires") && ++calls > 8) return;
    seen = x->data;
    for (i = 0; i < size; i++) {
        float value = *element(x, i);
        negatives += value < 0;
        if (planted("clears first")) *element(out, i) = 0;
        if (planted("clears first")) value = *element(x, i);
        *element(out, i) = value < 0 ? 0 : value;
    }
    if (planted("wants new values") && !negatives) valfw_fail(call, "it got its own results");
    if (x->size >= 5) misbehave(call, x, out);
}

static void relu_takes(valfw_call *call) {
    const valfw_tensor *x = valfw_get(call, "x");
    if (x->data || planted("validator aborts")) abort();
    if (strcmp(x->dtype, "f32") && !planted("accepts all")) valfw_refuse(call, "%s", x->dtype);
}

static void clamp(valfw_call *call) {
    const valfw_tensor *x = valfw_get(call, "x"), *out = valfw_get(call, "out");
    float low = valfw_is_null(call, "low") ? -INFINITY : (float)valfw_real(call, "low");
    float high = valfw_is_null(call, "high") ? INFINITY : (float)valfw_real(call, "high");
    int64_t i;
    if (strcmp(x->dtype, "f32")) {
        valfw_refuse(call, "it takes f32");
        return;
    }
    for (i = 0; i < x->size; i++) *element(out, i) = fminf(fmaxf(*element(x, i), low), high);
}

static void transpose(valfw_call *call) {
    const valfw_tensor *x = valfw_get(call, "x"), *out = valfw_get(call, "out");
    valfw_tensor turned = *x;
    int64_t strides[8], i;
    for (i = 0; i < valfw_count(call, "perm"); i++)
        strides[i] = x->strides[valfw_ints(call, "perm")[i]];
    turned.shape = out->shape;
    turned.strides = strides;
    for (i = 0; i < out->size; i++) *element(out, i) = *element(&turned, i);
}

static void channel_shuffle(valfw_call *call) {
    const valfw_tensor *x = valfw_get(call, "x"), *out = valfw_get(call, "out");
    int last = !strcmp(valfw_text(call, "layout"), "NHWC");
    int64_t channels = x->shape[last ? 3 : 1], step = last ? 1 : x->shape[2] * x->shape[3];
    int64_t groups = valfw_int(call, "groups"), i;
    for (i = 0; i < out->size; i++) {
        int64_t to = i / step % channels, from = to % groups * (channels / groups) + to / groups;
        *element(out, i) = *element(x, i + (from - to) * step);
    }
}

/* The number that an element stands for. */
static double number(const valfw_tensor *t, int64_t position, int64_t channel) {
    const void *at = valfw_at(t, position);
    int64_t which = t->channel_axis < 0 ? 0 : channel;
    int64_t integer;
    if (!t->scales) return *(const float *)at;
    integer = t->itemsize == 1 ? *(const int8_t *)at : *(const int32_t *)at;
    return (double)(integer - t->zero_points[which]) * t->scales[which];
}

static void linear(valfw_call *call) {
    const valfw_tensor *x = valfw_get(call, "x"), *weight = valfw_get(call, "weight");
    const valfw_tensor *bias = valfw_get(call, "bias"), *out = valfw_get(call, "out");
    int64_t n = weight->shape[0], k = weight->shape[1], i, j;
    for (i = 0; i < out->size; i++) {
        double sum = bias ? number(bias, i % n, i % n) : 0, steps;
        for (j = 0; j < k; j++)
            sum += number(x, i / n * k + j, 0) * number(weight, i % n * k + j, i % n);
        steps = fmin(fmax(rint(sum / out->scale) + (double)out->zero_point, -128), 127);
        if (out->scales) *(int8_t *)valfw_at(out, i) = (int8_t)steps;
        else *element(out, i) = (float)sum;
    }
}

static void cast(valfw_call *call) {
    const valfw_tensor *x = valfw_get(call, "x"), *out = valfw_get(call, "out");
    int64_t length = x->unpacked_length, i;
    if (strcmp(x->dtype, "u4") || strcmp(valfw_text(call, "to"), "f32")) abort();
    printf("saturate=%d", (int)valfw_int(call, "saturate"));
    for (i = 0; i < out->size; i++) {
        int byte = *(uint8_t *)valfw_at(x, i / length * x->shape[x->ndim - 1] + i % length / 2);
        *element(out, i) = (float)(byte >> (i % length % 2 * 4) & 15);
    }
}

int main(int argc, char **argv) {
    if (argc > 1) fault = argv[1];
    if (planted("has none")) return valfw_serve();
    if (planted("greets")) printf("starting up");
    if (argc > 3) valfw_kernel(argv[2], relu, argv[3]);
    valfw_kernel("relu", relu, "dtypes: [f32], inplace: true");
    valfw_validator("relu", relu_takes);
    valfw_kernel("clamp", clamp, "dtypes: [f32], finite_only: true, validate: raises");
    valfw_kernel("transpose", transpose, "dtypes: [f32], where: x.ndim <= 8");
    valfw_kernel("channel_shuffle", channel_shuffle, "dtypes: [f32]");
    valfw_kernel("linear", linear, "dtypes: [f32, qi8]");
    valfw_kernel("cast", cast, "dtypes: {x: [u4], out: [f32]}, opt_in: [saturate]");
    return valfw_serve();
}
