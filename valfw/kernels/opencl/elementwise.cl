// One work-item for each element, or for each vector. One kernel serves every function.

// As in elementwise.py.
enum {
    COPY, WHERE, ADD, SUB, MUL, NEG, ABS, MINIMUM, MAXIMUM, CLAMP, LT, LE, EQ, NE,
    DIV, POW, LOG, SQRT, RSQRT, SIN, COS, ERF, FLOOR, ROUND, DEQUANTIZE, REQUANTIZE,
    TANH, SIGMOID, SILU, GELU, GELU_TANH, LEAKY_RELU, ELU, HARD_SWISH, SOFTPLUS
};

#ifdef INTEGER
// Only unsigned arithmetic is sure to wrap.
#define WRAPPING ulong
#else
#define WRAPPING WORK
#endif

// x, y and z are elements of the operands, and alpha and beta are attributes.
SUBROUTINE WORK evaluate(int function, int dtype, WORK x, WORK y, WORK z, WORK alpha, WORK beta) {
    switch (function) {
    case WHERE: return z != 0 ? x : y;
    case ADD: return (WRAPPING)x + y;
    case SUB: return (WRAPPING)x - y;
    case MUL: return (WRAPPING)x * y;
    case NEG: return -(WRAPPING)x;
    // fmin and fmax would drop a NaN.
    case MINIMUM: return less(x, y, dtype) || is_nan(x) ? x : y;
    case MAXIMUM: return less(y, x, dtype) || is_nan(x) ? x : y;
    case CLAMP:
        x = less(x, alpha, dtype) ? alpha : x;
        return less(beta, x, dtype) ? beta : x;
    case LT: return less(x, y, dtype);
    case LE: return less(x, y, dtype) || x == y;
    case EQ: return x == y;
    case NE: return x != y;
#ifdef INTEGER
    case ABS: return dtype == U64 ? x : abs(x);
#else
    case ABS: return fabs(x);
    case DIV: return x / y;
    case POW: return pow(alpha * x + beta, y);
    case LOG: return log(x);
    case SQRT: return sqrt(x);
    case RSQRT: return rsqrt(x);
    case SIN: return sin(x);
    case COS: return cos(x);
    // Where subnormals are flushed, PoCL's erf loses digits of results that are still normal.
    case ERF: return fabs(x) < REAL(0x1p-60) ? x * REAL(1.1283791670955126) : erf(x);
    case FLOOR: return floor(x);
    case ROUND: return rint(x);
    // y is the scale, and z the zero point. Storing an integer saturates it.
    case DEQUANTIZE: return (x - z) * y;
    case REQUANTIZE: return rint(x / y) + z;
    case TANH: return tanh(x);
    case SIGMOID: return 1 / (1 + exp(-x));
    case SILU: return x / (1 + exp(-x));
    case GELU: return x / 2 * erfc(-x * REAL(0.70710678118654752));
    // (1 + tanh(t)) / 2 is the sigmoid of 2t. The first constant is 2 * sqrt(2 / pi).
    case GELU_TANH:
        return x / (1 + exp(-REAL(1.5957691216057308) * x * (1 + REAL(0.044715) * x * x)));
    case LEAKY_RELU: return x > 0 ? x : alpha * x;
    case ELU: return x > 0 ? x : alpha * expm1(x);
    case HARD_SWISH: return x >= 3 ? x : x * fmax(x + 3, 0) / 6;
    case SOFTPLUS: return alpha * x > beta ? x : log1p(exp(alpha * x)) / alpha;
#endif
    default: return x;
    }
}

KERNEL elementwise(INPUT(x), Axes x_axes, INPUT(y), Axes y_axes, INPUT(z), Axes z_axes,
                   OUTPUT(out), Axes out_axes,
                   long size, int function, int arity, WORK alpha, WORK beta) {
    long i = get_global_id(0);
    if (i >= size) return;
    WORK first = LOAD(x, locate(&x_axes, i));
    WORK second = arity > 1 ? LOAD(y, locate(&y_axes, i)) : 0;
    WORK third = arity > 2 ? LOAD(z, locate(&z_axes, i)) : 0;
    WORK result = evaluate(function, x_dtype, first, second, third, alpha, beta);
    STORE(out, locate(&out_axes, i), result);
}

#ifndef INTEGER

#ifdef DOUBLE
#define WORK4 double4
#else
#define WORK4 float4
#endif

// The last vector of a row runs on into the padding that the host asked for.
KERNEL exp_vectors(INPUT(x), Axes x_rows, long x_step, OUTPUT(out), Axes out_rows, long out_step,
                   long count, long per_row) {
    long i = get_global_id(0);
    if (i >= count) return;
    long row = i / per_row, column = (i - row * per_row) * 4;
    x_at += locate(&x_rows, row) + column * x_step;
    out_at += locate(&out_rows, row) + column * out_step;
    WORK4 v = exp((WORK4)(LOAD(x, 0), LOAD(x, x_step), LOAD(x, 2 * x_step), LOAD(x, 3 * x_step)));
    STORE(out, 0, v.s0);
    STORE(out, out_step, v.s1);
    STORE(out, 2 * out_step, v.s2);
    STORE(out, 3 * out_step, v.s3);
}

// The scale is mantissa * 2^exponent, so that its reciprocal cannot overflow.
KERNEL quantize(INPUT(x), Axes x_axes, OUTPUT(out), Axes out_axes, long size,
                float mantissa, float reciprocal, int exponent, float zero_point) {
    long i = get_global_id(0);
    if (i >= size) return;
    // Anything this large saturates, and `divide` would turn an infinity into NaN.
    float scaled = clamp(ldexp((float)LOAD(x, locate(&x_axes, i)), -exponent), -0x1p64f, 0x1p64f);
    STORE(out, locate(&out_axes, i), rint(divide(scaled, mantissa, reciprocal)) + zero_point);
}

#endif
