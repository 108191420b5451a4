"""Prints the part of hipblas.h that the ROCm backend could use.

AMD generates its Python bindings from that header. Their Cython declarations
keep the C prototypes, and the compiled module has the enumerators' values.
"""

import importlib
import re
from pathlib import Path

ENUMS = ("hipblasGemmAlgo_t", "hipblasAtomicsMode_t")
FUNCTIONS = (
    "Create",
    "Destroy",
    "SetStream",
    "SetAtomicsMode",
    "StatusToString",
    "GemmStridedBatchedEx",
)


def main() -> None:
    bindings = importlib.import_module("rocm.bindings.hipblas")
    declarations = Path(str(bindings.__file__)).with_name("cyhipblas.pxd").read_text()

    print("#pragma once")
    for header in ("hip/hip_runtime_api.h", "hip/library_types.h", "hipblas-common/hipblas-common.h"):
        print(f"#include <{header}>")
    for name in ENUMS:
        members = ", ".join(f"{m.name} = {m.value}" for m in getattr(bindings, name))
        print(f"typedef enum {{ {members} }} {name};")
    print('#ifdef __cplusplus\nextern "C" {\n#endif')
    for name in FUNCTIONS:
        (prototype,) = re.findall(rf"^cdef (.* hipblas{name}\(.*?\))", declarations, re.MULTILINE)
        print(f"{prototype};")
    print("#ifdef __cplusplus\n}\n#endif")


if __name__ == "__main__":
    main()
