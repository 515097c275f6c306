package gpu

// The tilings, with the costs that model.go explains. Few are listed, since each
// that a program uses is one more kernel to compile.

// plainTilings are by the size of a sum.
var plainTilings = map[int][]tiling{
	4: {
		{m: 128, n: 128, k: 8, partM: 16, partN: 8, slices: 1, stages: 2, resident: 2, turned: true, cost: cost{2220, 173, 214, 794}},
		{m: 128, n: 64, k: 16, partM: 8, partN: 8, slices: 1, stages: 2, resident: 3, turned: true, cost: cost{2130, 153, 207, 608}},
		{m: 128, n: 64, k: 16, partM: 16, partN: 8, slices: 2, stages: 2, resident: 2, turned: true, cost: cost{2220, 168, 200, 900}},
		{m: 64, n: 64, k: 32, partM: 8, partN: 8, slices: 2, stages: 3, resident: 3, cost: cost{1290, 145, 184, 617}},
		{m: 32, n: 32, k: 32, partM: 4, partN: 4, slices: 4, stages: 3, resident: 2, cost: cost{1170, 114, 146, 518}},
		{m: 16, n: 32, k: 64, partM: 4, partN: 4, slices: 8, stages: 4, resident: 2, cost: cost{1590, 113, 139, 756}},
		{m: 16, n: 16, k: 16, partM: 2, partN: 4, slices: 1, stages: 2, resident: 16, cost: cost{1590, 5, 70, 40}},
		{m: 4, n: 32, k: 128, partM: 2, partN: 4, slices: 16, stages: 4, resident: 2, cost: cost{1920, 71.6, 78.1, 566}},
	},
	8: {
		{m: 64, n: 64, k: 16, partM: 4, partN: 4, slices: 1, stages: 3, resident: 2, cost: cost{1250, 71, 79, 410}},
		{m: 16, n: 32, k: 32, partM: 2, partN: 4, slices: 4, stages: 3, resident: 2, cost: cost{1310, 47, 60, 590}},
	},
	16: { // with a quarter of float64's rates, not measured
		{m: 64, n: 64, k: 8, partM: 4, partN: 4, slices: 1, stages: 2, resident: 1, cost: cost{1250, 18, 20, 410}},
		{m: 16, n: 32, k: 16, partM: 2, partN: 2, slices: 2, stages: 2, resident: 2, cost: cost{1310, 12, 15, 590}},
	},
}

// matrixTilings and hopperTilings are for 16-bit elements. Bytes go twice as deep, twice as fast.
var matrixTilings = []tiling{
	{m: 128, n: 128, k: 32, partM: 64, partN: 64, slices: 1, stages: 4, resident: 2, cost: cost{3680, 1510, 2350, 1580}},
	{m: 64, n: 64, k: 64, partM: 32, partN: 32, slices: 1, stages: 3, resident: 3, cost: cost{2330, 1000, 1600, 500}},
	{m: 32, n: 32, k: 128, partM: 32, partN: 32, slices: 4, stages: 4, resident: 2, cost: cost{2110, 607, 850, 600}},
	{m: 16, n: 32, k: 128, partM: 16, partN: 32, slices: 4, stages: 4, resident: 2, cost: cost{1840, 383, 620, 500}},
}

var hopperTilings = []tiling{
	{m: 128, n: 256, k: 64, partM: 64, partN: 256, slices: 1, stages: 4, resident: 1, cost: cost{4740, 4520, 4340, 2040}},
	{m: 192, n: 192, k: 64, partM: 64, partN: 192, slices: 1, stages: 3, resident: 1, cost: cost{4590, 4130, 4080, 1720}},
	{m: 192, n: 128, k: 64, partM: 64, partN: 128, slices: 1, stages: 4, resident: 1, cost: cost{4100, 4150, 4050, 1730}},
	{m: 192, n: 64, k: 64, partM: 64, partN: 64, slices: 1, stages: 5, resident: 1, cost: cost{3230, 2520, 2710, 818}},
	{m: 128, n: 192, k: 64, partM: 64, partN: 192, slices: 1, stages: 4, resident: 1, cost: cost{4020, 4170, 4010, 1000}},
	{m: 128, n: 128, k: 64, partM: 64, partN: 128, slices: 1, stages: 6, resident: 1, cost: cost{3350, 4010, 4070, 1130}},
	{m: 128, n: 64, k: 64, partM: 128, partN: 64, slices: 1, stages: 4, resident: 2, cost: cost{2780, 2450, 2160, 491}},
	{m: 64, n: 128, k: 64, partM: 64, partN: 128, slices: 1, stages: 4, resident: 2, cost: cost{2630, 2760, 2420, 502}},
	{m: 64, n: 64, k: 64, partM: 64, partN: 64, slices: 1, stages: 6, resident: 2, cost: cost{2640, 1820, 1930, 261}},
}

// doubleTilings are for float64 on matrix cores.
var doubleTilings = []tiling{
	{m: 128, n: 64, k: 16, partM: 32, partN: 32, slices: 1, stages: 4, resident: 2, cost: cost{3780, 197, 252, 1200}},
	{m: 64, n: 64, k: 16, partM: 32, partN: 32, slices: 1, stages: 4, resident: 3, cost: cost{3460, 163, 243, 843}},
	{m: 32, n: 32, k: 32, partM: 16, partN: 16, slices: 1, stages: 3, resident: 4, cost: cost{1380, 116, 165, 293}},
	{m: 16, n: 32, k: 32, partM: 16, partN: 32, slices: 4, stages: 4, resident: 4, cost: cost{1700, 104, 119, 307}},
}
