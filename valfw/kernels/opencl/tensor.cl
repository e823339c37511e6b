// Tensors, for all kernels. The host defines T, the stored type; WORK, the type computed in;
// and one of FLOAT16, BFLOAT16, FLOAT32, FLOAT64 and INTEGER. Offsets and strides count elements.

#define GROUP 64
#define MAX_RANK 8
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

#ifdef FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#if defined(FLOAT16)
// These two need no cl_khr_fp16, which most devices lack.
#define LOAD(p, i) vload_half(0, (__global const half *)((p) + (i)))
#define STORE(p, i, value) vstore_half_rte(value, 0, (__global half *)((p) + (i)))
#elif defined(BFLOAT16)
#define LOAD(p, i) as_float((uint)(p)[i] << 16)
#define STORE(p, i, value) ((p)[i] = to_bfloat16(value))

ushort to_bfloat16(float value) {
    uint bits = as_uint(value);
    return isnan(value) ? 0x7FC0 : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}
#else
#define LOAD(p, i) ((p)[i])
#define STORE(p, i, value) ((p)[i] = (value))
#endif

// The stored type of a sum. For integers WORK is unsigned, so that wrapping is defined.
#ifdef INTEGER
#define SUM uint
#else
#define SUM T
#endif

// Innermost first.
typedef struct {
    long rank;
    struct {
        long size, stride;
    } axis[MAX_RANK];
} Axes;

// The offset of the element with a flat index.
long locate(const Axes *axes, long index) {
    long offset = 0, last = axes->rank - 1;
    for (long i = 0; i < last; i++) {
        long rest = index / axes->axis[i].size;
        offset += (index - rest * axes->axis[i].size) * axes->axis[i].stride;
        index = rest;
    }
    return offset + index * axes->axis[last].stride;
}
