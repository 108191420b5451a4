"""Writes the node and sequence tests that come with the onnx package, each into a folder under the one given.

A folder has case.safetensors, with the inputs and "output.NAME"; model.onnx; and fixed.onnx, in which
every input but the first is a weight. Tests of types that NumPy lacks are left out.
"""

import importlib
import sys
import warnings
from pathlib import Path

import numpy
import onnx
from onnx.backend.test.case import model as models
from onnx.backend.test.case import node
from safetensors.numpy import save_file

MODULES = """
    affinegrid castlike celu col2im compress constant constantofshape convinteger depthtospace dequantizelinear dropout
    dynamicquantizelinear expm1 geglu gemm gridsample gru hardmax identity if_ layernormalization log1p loop
    lpnormalization lrn lstm matmulinteger meanvariancenormalization mod nonmaxsuppression quantizelinear rangeop
    resize rnn shape shrink size spacetodepth swiglu thresholdedrelu
"""


def main(root: Path) -> None:
    warnings.simplefilter("ignore")
    for module in MODULES.split():
        importlib.import_module(f"{node.__name__}.{module}")
    importlib.import_module(f"{models.__name__}.sequence")
    for case in [*node._NodeTestCases, *models._SimpleModelTestCases]:
        model, (inputs, outputs) = case.model, case.data_sets[0]
        values = [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in [*inputs, *outputs]]
        if not all(isinstance(x, numpy.ndarray | numpy.generic) and x.dtype.isbuiltin == 1 for x in values):
            continue
        stored = {t.name for t in model.graph.initializer}
        names = [v.name for v in model.graph.input if v.name not in stored]
        names += ["output." + v.name for v in model.graph.output]
        arrays = {name: numpy.array(x, order="C") for name, x in zip(names, values, strict=True)}
        if any(x.dtype.kind not in "biuf" for x in arrays.values()):
            continue
        (folder := root / case.name.removeprefix("test_")).mkdir()
        save_file(arrays, folder / "case.safetensors")
        onnx.save(model, folder / "model.onnx")
        model.graph.initializer.extend(onnx.numpy_helper.from_array(arrays[n], n) for n in names[1 : len(inputs)])
        onnx.save(model, folder / "fixed.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
