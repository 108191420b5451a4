package spv

// Instructions of the GLSL.std.450 set.
const (
	GLSLstd450RoundEven      = 2
	GLSLstd450Trunc          = 3
	GLSLstd450FAbs           = 4
	GLSLstd450Floor          = 8
	GLSLstd450Exp2           = 29
	GLSLstd450Log2           = 30
	GLSLstd450Sqrt           = 31
	GLSLstd450UMin           = 38
	GLSLstd450SMin           = 39
	GLSLstd450UMax           = 41
	GLSLstd450SMax           = 42
	GLSLstd450Fma            = 50
	GLSLstd450UnpackHalf2x16 = 62
	GLSLstd450NMin           = 79
	GLSLstd450NMax           = 80
)
