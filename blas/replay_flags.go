package blas

// The flags that differ among the routines.

func replayVector(l *line) { l.add("-n", l.x[0].lines) }

func replayScaledVector(l *line) {
	replayVector(l)
	l.addAlpha()
}

func replayDot(l *line) {
	if replayVector(l); l.scalars.IsComplex() && l.x[0].has(conjugated) != l.x[1].has(conjugated) {
		l.function = "dotc"
	}
}

func replayGemv(l *line) {
	l.add("--transposeA", l.x[0].transposeLetter(), "-m", l.x[0].length, "-n", l.x[0].lines)
	l.addScalars()
}

func replayGer(l *line) {
	if l.scalars.IsComplex() {
		l.function = letter(l.x[0].has(conjugated) != l.x[1].has(conjugated), "gerc", "geru")
	}
	if l.turn() {
		l.x[0], l.x[1] = l.x[1], l.x[0]
	}
	l.add("-m", l.x[2].length, "-n", l.x[2].lines)
	l.addAlpha()
}

func replaySymv(l *line) {
	l.addTriangle(&l.x[0])
	replayVector(l)
	l.addScalars()
}

func replaySyr(l *line) {
	l.addTriangle(&l.x[len(l.x)-1])
	replayScaledVector(l)
}

func replayTrsv(l *line) {
	l.addTriangular(&l.x[0])
	l.add("-m", l.x[0].lines)
}

func replayTrtri(l *line) {
	l.addTriangle(&l.x[0])
	l.add("--diag", letter(l.x[0].has(unitDiagonal), "U", "N"), "-n", l.x[0].lines)
}

func replayGemm(l *line) {
	if l.turn() {
		l.x[0], l.x[1], l.dtypes[0], l.dtypes[1] = l.x[1], l.x[0], l.dtypes[1], l.dtypes[0]
	}
	m, k := l.x[0].dims()
	_, n := l.x[1].dims()
	l.add("--transposeA", l.x[0].transposeLetter(), "--transposeB", l.x[1].transposeLetter(), "-m", m, "-n", n, "-k", k)
	l.addScalars()
}

func replayGemmEx(l *line) {
	replayGemm(l)
	for i, name := range "abcd" {
		l.add("--"+string(name)+"_type", typeName(l.dtypes[i]))
	}
	l.add("--compute_type", typeName(l.scalars))
}

func replayGeam(l *line) {
	l.turn()
	l.add("--transposeA", l.x[0].transposeLetter(), "--transposeB", l.x[1].transposeLetter(), "-m", l.x[2].length, "-n", l.x[2].lines)
	l.addScalars()
}

func replayDgmm(side Side) func(*line) { return func(l *line) { l.addSide(side) } }

func replayTrsm(side Side) func(*line) {
	return func(l *line) {
		l.addSide(side)
		l.addTriangular(&l.x[0])
		l.addAlpha()
	}
}

func replaySymm(side Side) func(*line) {
	return func(l *line) {
		l.addSide(side)
		l.addTriangle(&l.x[0])
		l.addScalars()
	}
}

func (s symmetry) replayRankK(l *line) {
	n, k := l.x[0].dims()
	l.addTriangle(&l.x[len(l.x)-1])
	l.add("--transposeA", letter(l.x[0].has(byColumns), "N", letter(s == hermitian, "C", "T")), "-n", n, "-k", k)
	l.addScalars()
}
