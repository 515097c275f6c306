package conv

// pointwise is a plain matrix product, with a row for each position. It applies
// to a filter of one tap that meets no padding.
var pointwise = Solver{
	Name: "1x1-gemm", Exact: true, panelsSuffice: true,
	applies: func(p *Problem) bool {
		for i, s := range p.Slides() {
			if s.Taps != 1 || s.Pad != 0 || p.Y.Dim(2+i) != ceilDiv(p.X.Dim(2+i), s.Stride) {
				return false
			}
		}
		return true
	},
	cost: func(p *Problem, m machine) float64 {
		cost := m.products(p) + m.step
		if p.Direction != Data && p.X.Len() != int(p.patchElements(p.In)) {
			cost += m.move*p.patchElements(p.In) + m.step // the pixels that a stride picks are copied
		}
		return cost
	},
	correlate: func(r *Recipe, c correlation) {
		r.multiplyRows(c.y, r.joined(visited(c.x, c.slides, positions(c.y.ref)), 2, -2), r.weights(c, &asMatrix))
	},
	gradient: func(r *Recipe, g gradient) {
		x := r.asRows(visited(g.x, g.slides, positions(g.y)))
		r.multiply(g.w.view(func(w ref) ref { return w.join(1, -2) }), x.move(-1, -2), r.asRows(g.y))
	},
}

// multiplyRows sets images y to the product of x, which is [N, group, positions, depth], and w.
func (r *Recipe) multiplyRows(y output, x, w ref) {
	r.through(y, x.dtype, y.joins(2, -2), func(y output) {
		r.multiply(y.view(func(v ref) ref { return v.join(2, -2) }), x, w)
	})
}

// asRows views images as [group, positions in all the images, channels].
func (r *Recipe) asRows(images ref) ref { return r.joined(images.move(1, 0), 1, -2) }
