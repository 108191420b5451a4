// Package driver is the contract between package tensor and its backends, as
// database/sql/driver is for database/sql. Applications do not need it.
//
// It holds the vocabulary that both sides share: element types ([DType]),
// strided layouts ([Layout]), scalar expressions ([Expr]), the operations a
// backend implements ([Primitive]), what a device can do ([Capabilities]), and
// the interfaces and registry through which a backend is reached ([Backend]).
package driver
