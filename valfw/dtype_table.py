"""What each dtype is. It needs no NumPy, so collection does not either."""

from typing import Literal, NamedTuple


class Facts(NamedTuple):
    kind: Literal["float", "integer", "bool", "quantised"]
    bits: int
    # Its name in NumPy or ml_dtypes. A quantised dtype has that of its integers.
    numpy: str
    # The special values that a float has.
    infinity: bool = True
    nan: bool = True
    negative_zero: bool = True
    # Without a sign it has no zero either.
    signed: bool = True


TABLE = {
    "f16": Facts("float", 16, "float16"),
    "bf16": Facts("float", 16, "bfloat16"),
    "f32": Facts("float", 32, "float32"),
    "f64": Facts("float", 64, "float64"),
    "i8": Facts("integer", 8, "int8"),
    "i16": Facts("integer", 16, "int16"),
    "i32": Facts("integer", 32, "int32"),
    "i64": Facts("integer", 64, "int64"),
    "u8": Facts("integer", 8, "uint8"),
    "u16": Facts("integer", 16, "uint16"),
    "u32": Facts("integer", 32, "uint32"),
    "u64": Facts("integer", 64, "uint64"),
    "bool": Facts("bool", 8, "bool"),
    "f8e4m3": Facts("float", 8, "float8_e4m3fn", infinity=False),
    "f8e5m2": Facts("float", 8, "float8_e5m2"),
    "f8e4m3fnuz": Facts("float", 8, "float8_e4m3fnuz", infinity=False, negative_zero=False),
    "f8e5m2fnuz": Facts("float", 8, "float8_e5m2fnuz", infinity=False, negative_zero=False),
    "f8e8m0": Facts(
        "float", 8, "float8_e8m0fnu", infinity=False, negative_zero=False, signed=False
    ),
    "f4e2m1": Facts("float", 4, "float4_e2m1fn", infinity=False, nan=False),
    "i4": Facts("integer", 4, "int4"),
    "u4": Facts("integer", 4, "uint4"),
    "qu8": Facts("quantised", 8, "uint8"),
    "qi8": Facts("quantised", 8, "int8"),
    "qi16": Facts("quantised", 16, "int16"),
    "qi32": Facts("quantised", 32, "int32"),
}
