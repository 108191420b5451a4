"""The types of a tensor's elements."""

import builtins
from dataclasses import dataclass

__all__ = [
    "DType",
    "bfloat16",
    "bool",
    "double",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "half",
    "int8",
    "int16",
    "int32",
    "int64",
    "long",
    "q4_0",
    "q4_k",
    "q5_0",
    "q5_k",
    "q6_k",
    "q8_0",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

BOOL, INTEGER, FLOAT = range(3)  # The categories of promotion.

BY_GO_NAME: dict[str, "DType"] = {}


@dataclass(frozen=True, eq=False, slots=True)
class DType:
    """One of the constants such as `ingot.float32`."""

    name: str
    itemsize: int
    """The bytes in an element, or 0 for the formats that quantize blocks of them."""
    _go_name: str
    _category: int
    _dlpack_code: int | None = None
    _numpy_kind: str | None = None
    _struct_code: str | None = None

    def __post_init__(self) -> None:
        BY_GO_NAME.setdefault(self._go_name, self)

    @property
    def is_floating_point(self) -> builtins.bool:
        return self._category == FLOAT

    def __repr__(self) -> str:
        return f"ingot.{self.name}"

    def __reduce__(self) -> str:
        return self.name


bool = DType("bool", 1, "bool", BOOL, 6, "b", "?")
int8 = DType("int8", 1, "i8", INTEGER, 0, "i", "b")
int16 = DType("int16", 2, "i16", INTEGER, 0, "i", "h")
int32 = DType("int32", 4, "i32", INTEGER, 0, "i", "i")
int64 = long = DType("int64", 8, "i64", INTEGER, 0, "i", "q")
uint8 = DType("uint8", 1, "u8", INTEGER, 1, "u", "B")
uint16 = DType("uint16", 2, "u16", INTEGER, 1, "u", "H")
uint32 = DType("uint32", 4, "u32", INTEGER, 1, "u", "I")
uint64 = DType("uint64", 8, "u64", INTEGER, 1, "u", "Q")
float16 = half = DType("float16", 2, "f16", FLOAT, 2, "f")
bfloat16 = DType("bfloat16", 2, "bf16", FLOAT, 4)
float32 = DType("float32", 4, "f32", FLOAT, 2, "f", "f")
float64 = double = DType("float64", 8, "f64", FLOAT, 2, "f", "d")
float8_e4m3fn = DType("float8_e4m3fn", 1, "f8e4m3", FLOAT, 10)
float8_e5m2 = DType("float8_e5m2", 1, "f8e5m2", FLOAT, 12)
q4_0 = DType("q4_0", 0, "q4_0", FLOAT)
q5_0 = DType("q5_0", 0, "q5_0", FLOAT)
q8_0 = DType("q8_0", 0, "q8_0", FLOAT)
q4_k = DType("q4_k", 0, "q4_k", FLOAT)
q5_k = DType("q5_k", 0, "q5_k", FLOAT)
q6_k = DType("q6_k", 0, "q6_k", FLOAT)


def of_scalar(value: float) -> DType:
    """Returns the dtype that a Python number has when nothing else decides."""
    return bool if isinstance(value, builtins.bool) else int64 if isinstance(value, int) else float32
