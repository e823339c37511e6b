# yaml-language-server: $schema=../docs/schema.json
# Suites try every shape in f32, and the essential ones in the `other_` dtypes.

floats: {dtype: [f16, bf16, f32, f64]}
other_floats: {dtype: [f16, bf16, f64]}
integers: {dtype: [i8, i16, i32, i64, u8, u16, u32, u64]}
all: {concat: [dtypes.floats, dtypes.integers]}
others: {concat: [dtypes.other_floats, dtypes.integers]}
sixteen_bit: {dtype: [f16, bf16]}
small: {dtype: [f8e4m3, f8e5m2, f8e4m3fnuz, f8e5m2fnuz, f8e8m0, f4e2m1, i4, u4, bool]}
