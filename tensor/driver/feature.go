package driver

// A Feature names something that a device may lack, so that it can be required or masked.
type Feature string

// The features. All but the last two stand for a field of [Capabilities].
const (
	FeatureSubgroups    Feature = "subgroups"
	FeatureF64          Feature = "f64"
	FeatureI64          Feature = "i64"
	FeatureStorage8     Feature = "storage8"
	FeatureStorage16    Feature = "storage16"
	FeatureFloatAtomics Feature = "float-atomics"
	FeatureMatrix       Feature = "matrix"
	FeatureBLAS         Feature = "blas"   // The vendor's library, which is not looked for until the first product.
	FeatureReplay       Feature = "replay" // Recorded command buffers and graphs; without them a replay launches each kernel.
)

// Features lists them all.
func Features() []Feature {
	return []Feature{FeatureSubgroups, FeatureF64, FeatureI64, FeatureStorage8, FeatureStorage16, FeatureFloatAtomics, FeatureMatrix, FeatureBLAS, FeatureReplay}
}

// Has reports whether c shows f.
func (c Capabilities) Has(f Feature) bool { return c.Without(f) != c }

// Without returns the capabilities of a device like c's that lacks the features.
func (c Capabilities) Without(features ...Feature) Capabilities {
	for _, f := range features {
		switch f {
		case FeatureSubgroups: // It takes a subgroup to use the matrix unit.
			c.SubgroupSize, c.Matrix = 0, MatrixUnit{}
		case FeatureF64:
			c.F64 = false
		case FeatureI64:
			c.I64 = false
		case FeatureStorage8:
			c.Storage8 = false
		case FeatureStorage16:
			c.Storage16 = false
		case FeatureFloatAtomics:
			c.FloatAtomics = false
		case FeatureMatrix:
			c.Matrix = MatrixUnit{}
		}
	}
	return c
}
