package expr

import "github.com/shale-go/shale/tensile/internal/scalar"

// Select is x where c is true, and y elsewhere.
func Select(c, x, y Expr) Expr { return scalar.Apply(scalar.OpSelect, c, x, y) }

// Add is x + y.
func Add(x, y Expr) Expr { return scalar.Apply(scalar.OpAdd, x, y) }

// Sub is x − y.
func Sub(x, y Expr) Expr { return scalar.Apply(scalar.OpSub, x, y) }

// Mul is x · y.
func Mul(x, y Expr) Expr { return scalar.Apply(scalar.OpMul, x, y) }

// Div is x / y. Integers truncate, and give 0 when y is 0.
func Div(x, y Expr) Expr { return scalar.Apply(scalar.OpDiv, x, y) }

// Rem is the remainder of x / y, with x's sign. Integers give 0 when y is 0.
func Rem(x, y Expr) Expr { return scalar.Apply(scalar.OpRem, x, y) }

// Pow is x to the power y.
func Pow(x, y Expr) Expr { return scalar.Apply(scalar.OpPow, x, y) }

// Neg is −x.
func Neg(x Expr) Expr { return scalar.Apply(scalar.OpNeg, x) }

// Abs is the magnitude of the real number x.
func Abs(x Expr) Expr { return scalar.Apply(scalar.OpAbs, x) }

// Min is the lesser of x and y, or NaN if either is. The sign of a zero result is unspecified.
func Min(x, y Expr) Expr { return scalar.Apply(scalar.OpMin, x, y) }

// Max is the greater of x and y, or NaN if either is. The sign of a zero result is unspecified.
func Max(x, y Expr) Expr { return scalar.Apply(scalar.OpMax, x, y) }

// Equal is x = y.
func Equal(x, y Expr) Expr { return scalar.Apply(scalar.OpEqual, x, y) }

// Less is x < y.
func Less(x, y Expr) Expr { return scalar.Apply(scalar.OpLess, x, y) }

// LessEqual is x ≤ y.
func LessEqual(x, y Expr) Expr { return scalar.Apply(scalar.OpLessEqual, x, y) }

// And is logical for bools and bitwise for integers.
func And(x, y Expr) Expr { return scalar.Apply(scalar.OpAnd, x, y) }

// Or is logical for bools and bitwise for integers.
func Or(x, y Expr) Expr { return scalar.Apply(scalar.OpOr, x, y) }

// Xor is logical for bools and bitwise for integers.
func Xor(x, y Expr) Expr { return scalar.Apply(scalar.OpXor, x, y) }

// Not is logical for bools and bitwise for integers.
func Not(x Expr) Expr { return scalar.Apply(scalar.OpNot, x) }

// ShiftLeft is x << y. A negative y shifts every bit out.
func ShiftLeft(x, y Expr) Expr { return scalar.Apply(scalar.OpShiftLeft, x, y) }

// ShiftRight is x >> y, keeping a signed type's sign. A negative y shifts every bit out.
func ShiftRight(x, y Expr) Expr { return scalar.Apply(scalar.OpShiftRight, x, y) }

// Floor rounds x down.
func Floor(x Expr) Expr { return scalar.Apply(scalar.OpFloor, x) }

// Ceil rounds x up.
func Ceil(x Expr) Expr { return scalar.Apply(scalar.OpCeil, x) }

// Round rounds x to the nearest whole number, ties to even.
func Round(x Expr) Expr { return scalar.Apply(scalar.OpRound, x) }

// Sqrt is the square root of x.
func Sqrt(x Expr) Expr { return scalar.Apply(scalar.OpSqrt, x) }

// Exp is e to the power x.
func Exp(x Expr) Expr { return scalar.Apply(scalar.OpExp, x) }

// Expm1 is Exp(x) − 1, accurate near 0.
func Expm1(x Expr) Expr { return scalar.Apply(scalar.OpExpm1, x) }

// Log is the natural logarithm of x.
func Log(x Expr) Expr { return scalar.Apply(scalar.OpLog, x) }

// Log1p is Log(1 + x), accurate near 0.
func Log1p(x Expr) Expr { return scalar.Apply(scalar.OpLog1p, x) }

// Erf is the error function of x.
func Erf(x Expr) Expr { return scalar.Apply(scalar.OpErf, x) }

// Sin is the sine of x.
func Sin(x Expr) Expr { return scalar.Apply(scalar.OpSin, x) }

// Cos is the cosine of x.
func Cos(x Expr) Expr { return scalar.Apply(scalar.OpCos, x) }

// Tan is the tangent of x.
func Tan(x Expr) Expr { return scalar.Apply(scalar.OpTan, x) }

// Asin is the inverse sine of x.
func Asin(x Expr) Expr { return scalar.Apply(scalar.OpAsin, x) }

// Acos is the inverse cosine of x.
func Acos(x Expr) Expr { return scalar.Apply(scalar.OpAcos, x) }

// Atan is the inverse tangent of x.
func Atan(x Expr) Expr { return scalar.Apply(scalar.OpAtan, x) }

// Sinh is the hyperbolic sine of x.
func Sinh(x Expr) Expr { return scalar.Apply(scalar.OpSinh, x) }

// Cosh is the hyperbolic cosine of x.
func Cosh(x Expr) Expr { return scalar.Apply(scalar.OpCosh, x) }

// Tanh is the hyperbolic tangent of x.
func Tanh(x Expr) Expr { return scalar.Apply(scalar.OpTanh, x) }

// Asinh is the inverse hyperbolic sine of x.
func Asinh(x Expr) Expr { return scalar.Apply(scalar.OpAsinh, x) }

// Acosh is the inverse hyperbolic cosine of x.
func Acosh(x Expr) Expr { return scalar.Apply(scalar.OpAcosh, x) }

// Atanh is the inverse hyperbolic tangent of x.
func Atanh(x Expr) Expr { return scalar.Apply(scalar.OpAtanh, x) }

// Complex is x + iy.
func Complex(x, y Expr) Expr { return scalar.Apply(scalar.OpComplex, x, y) }

// Real is the real part of the complex number x.
func Real(x Expr) Expr { return scalar.Apply(scalar.OpReal, x) }

// Imag is the imaginary part of the complex number x.
func Imag(x Expr) Expr { return scalar.Apply(scalar.OpImag, x) }
