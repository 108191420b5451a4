package nvrtc

import "github.com/ingot/ingot/internal/dynlib"

// api is NVRTC's functions, named as in C without the prefix.
type api struct {
	Version              dynlib.Func
	GetErrorString       dynlib.Func
	GetNumSupportedArchs dynlib.Func
	GetSupportedArchs    dynlib.Func

	CreateProgram  dynlib.Func
	CompileProgram dynlib.Func
	DestroyProgram dynlib.Func

	GetProgramLogSize dynlib.Func
	GetProgramLog     dynlib.Func
	GetPTXSize        dynlib.Func
	GetPTX            dynlib.Func
	GetCUBINSize      dynlib.Func
	GetCUBIN          dynlib.Func
}

const errorCompilation = 6 // C: NVRTC_ERROR_COMPILATION
