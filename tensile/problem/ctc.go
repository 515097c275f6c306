package problem

import "github.com/shale-go/shale/tensile/tensor"

func (CTC) isProblem() {}

// CTC sums over every way to align each sequence with its labels: the part of
// connectionist temporal classification that no other problem can express.
//
// The logarithm of a class's probability at a step is Logits − Normalizers. Loss
// is −log of the probability of the labels. A length or label that is out of range,
// or a label that is Blank, is never followed, and is an error.
//
// Arguments: the fields that are layouts, in order.
type CTC struct {
	_ growable
	// Loss is [batch].
	Loss tensor.Layout
	// Gradient has the shape of Logits, and must already hold the probabilities. Each
	// class's share of the alignments is taken from them; where there is no
	// alignment, the whole sequence becomes 0. If it is unset, its argument is empty memory.
	Gradient tensor.Layout
	// Logits is [steps, batch, classes], and Normalizers is [steps, batch]. They,
	// Loss and Gradient are floats of one compute type.
	Logits, Normalizers tensor.Layout
	// Labels is [batch, longest], and the lengths of the sequences and of their labels are [batch].
	// All three are int32 or int64.
	Labels, Lengths, LabelLengths tensor.Layout
	Blank                         int
}
