// Tensors, for all kernels. Offsets and strides count elements.
//
// A tensor's dtype is a run-time value, so there is a program for each compute dtype only. The host
// defines that as WORK, its code as WORK_DTYPE, and one of SINGLE, DOUBLE and INTEGER.

// The host also defines SIDE, which is 8 unless the device's work-groups are too small for that.
#define GROUP (SIDE * SIDE)
#define MAX_RANK 8
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
// PoCL takes several times as long over a kernel with barriers if these are inlined.
#define SUBROUTINE __attribute__((noinline))

#ifdef DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL(constant) constant
#else
// A bare constant is a double, which some devices lack.
#define REAL(constant) constant##f
#endif

// As in arguments.py.
enum { F32, F64, F16, BF16, I8, U8, I16, U16, I32, U32, I64, U64 };

// A tensor's three parameters, and its element at an offset.
#define INPUT(name) __global const void *name, long name##_at, int name##_dtype
#define OUTPUT(name) __global void *name, long name##_at, int name##_dtype
#define LOAD(name, offset) load(name, name##_dtype, name##_at + (offset))
#define STORE(name, offset, value) store(name, name##_dtype, name##_at + (offset), value)

SUBROUTINE WORK load_converted(__global const void *data, int dtype, long i) {
    switch (dtype) {
#ifndef INTEGER
    case F32: return ((__global const float *)data)[i];
    // This needs no cl_khr_fp16, which most devices lack.
    case F16: return vload_half(i, (__global const half *)data);
    case BF16: return as_float((uint)((__global const ushort *)data)[i] << 16);
#endif
    case I8: return ((__global const char *)data)[i];
    case U8: return ((__global const uchar *)data)[i];
    case I16: return ((__global const short *)data)[i];
    case U16: return ((__global const ushort *)data)[i];
    case I32: return ((__global const int *)data)[i];
    case U32: return ((__global const uint *)data)[i];
    default: return ((__global const long *)data)[i];
    }
}

#ifdef INTEGER

// Integers wrap.
SUBROUTINE void store_converted(__global void *data, int dtype, long i, WORK value) {
    if (dtype <= U8) ((__global uchar *)data)[i] = value;
    else if (dtype <= U16) ((__global ushort *)data)[i] = value;
    else if (dtype <= U32) ((__global uint *)data)[i] = value;
    else ((__global long *)data)[i] = value;
}

// A u64 is held as the long with the same bits.
bool less(WORK a, WORK b, int dtype) { return dtype == U64 ? (ulong)a < (ulong)b : a < b; }
bool is_nan(WORK value) { return false; }

#else

// A float that rounds to 16 bits as `value` itself would: rounding to nearest twice would not.
float round_to_odd(WORK value) {
    float nearest = value;
    if (nearest == value || isnan(value)) return nearest;
    uint truncated = fabs((WORK)nearest) > fabs(value) ? as_uint(nearest) - 1 : as_uint(nearest);
    return as_float(truncated | 1);
}

ushort to_bfloat16(float value) {
    uint bits = as_uint(value);
    return isnan(value) ? 0x7FC0 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

// Everything is rounded to nearest, and integers saturate.
SUBROUTINE void store_converted(__global void *data, int dtype, long i, WORK value) {
    switch (dtype) {
    case F32: ((__global float *)data)[i] = value; break;
    case F16: vstore_half_rte(round_to_odd(value), i, (__global half *)data); break;
    case BF16: ((__global ushort *)data)[i] = to_bfloat16(round_to_odd(value)); break;
    case I8: ((__global char *)data)[i] = convert_char_sat_rte(value); break;
    case U8: ((__global uchar *)data)[i] = convert_uchar_sat_rte(value); break;
    }
}

bool less(WORK a, WORK b, int dtype) { return a < b; }
bool is_nan(WORK value) { return isnan(value); }

// a / b, correctly rounded on any device, given the correctly rounded 1 / b (Markstein).
float divide(float a, float b, float reciprocal) {
    float quotient = a * reciprocal;
    quotient = fma(fma(-quotient, b, a), reciprocal, quotient);
    return fma(fma(-quotient, b, a), reciprocal, quotient);
}

#endif

// A tensor of the compute dtype needs no call.
WORK load(__global const void *data, int dtype, long i) {
    return dtype == WORK_DTYPE ? ((__global const WORK *)data)[i] : load_converted(data, dtype, i);
}

void store(__global void *data, int dtype, long i, WORK value) {
    if (dtype == WORK_DTYPE) ((__global WORK *)data)[i] = value;
    else store_converted(data, dtype, i, value);
}

// Innermost first.
typedef struct {
    long rank;
    struct {
        long size, stride;
    } axis[MAX_RANK];
} Axes;

SUBROUTINE long locate_by_division(const Axes *axes, long index) {
    long offset = 0, last = axes->rank - 1;
    for (long i = 0; i < last; i++) {
        long rest = index / axes->axis[i].size;
        offset += (index - rest * axes->axis[i].size) * axes->axis[i].stride;
        index = rest;
    }
    return offset + index * axes->axis[last].stride;
}

// The offset of the element with a flat index.
long locate(const Axes *axes, long index) {
    return axes->rank == 1 ? index * axes->axis[0].stride : locate_by_division(axes, index);
}

// Of a tensor of rank 4. A plane is an image's channel, or a head in attention.
typedef struct {
    long batch, plane, row, column;
} Strides;

long offset_of(Strides by, long batch, long plane, long row, long column) {
    return batch * by.batch + plane * by.plane + row * by.row + column * by.column;
}
