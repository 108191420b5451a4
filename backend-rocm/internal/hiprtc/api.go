package hiprtc

import "github.com/ingot/ingot/internal/dynlib"

// api is hiprtc's functions, named as in C without the prefix.
type api struct {
	GetErrorString dynlib.Func

	CreateProgram  dynlib.Func
	CompileProgram dynlib.Func
	DestroyProgram dynlib.Func

	GetProgramLogSize dynlib.Func
	GetProgramLog     dynlib.Func
	GetCodeSize       dynlib.Func
	GetCode           dynlib.Func
}

const errorCompilation = 6 // C: HIPRTC_ERROR_COMPILATION
