package gpu

// The tilings, with the costs that model.go explains. Few are listed, since each
// that a program uses is one more kernel to compile.

// plainTilings are by the size of a sum.
var plainTilings = map[int][]tiling{
	4: {
		{m: 128, n: 128, k: 8, partM: 16, partN: 8, slices: 1, stages: 2, resident: 2, turned: true, cost: cost{1400, 165, 192, 1500}},
		{m: 128, n: 64, k: 16, partM: 8, partN: 8, slices: 1, stages: 2, resident: 3, turned: true, cost: cost{1680, 146, 187, 590}},
		{m: 128, n: 128, k: 16, partM: 16, partN: 8, slices: 1, stages: 2, resident: 2, turned: true, cost: cost{1400, 165, 192, 1500}},
		{m: 128, n: 128, k: 16, partM: 8, partN: 8, slices: 1, stages: 2, resident: 2, turned: true, cost: cost{1400, 165, 192, 1500}},
		{m: 128, n: 256, k: 8, partM: 16, partN: 8, slices: 1, stages: 2, resident: 1, turned: true, cost: cost{1400, 185, 192, 1500}},
		{m: 128, n: 64, k: 32, partM: 8, partN: 8, slices: 2, stages: 2, resident: 1, turned: true, cost: cost{1680, 166, 187, 590}},
		{m: 128, n: 64, k: 16, partM: 16, partN: 8, slices: 2, stages: 2, resident: 2, turned: true, cost: cost{1680, 166, 187, 590}},
		{m: 16, n: 16, k: 16, partM: 2, partN: 4, slices: 1, stages: 2, resident: 16, cost: cost{1300, 10, 60, 30}},
		{m: 64, n: 64, k: 32, partM: 8, partN: 8, slices: 2, stages: 3, resident: 3, cost: cost{1850, 136, 158, 430}},
		{m: 32, n: 32, k: 32, partM: 4, partN: 4, slices: 4, stages: 3, resident: 2, cost: cost{1200, 98, 135, 650}},
		{m: 16, n: 32, k: 64, partM: 4, partN: 4, slices: 8, stages: 4, resident: 2, cost: cost{1270, 92, 121, 700}},
		{m: 4, n: 32, k: 128, partM: 2, partN: 4, slices: 16, stages: 4, resident: 2, cost: cost{1580, 58, 70, 610}},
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
	{m: 128, n: 128, k: 32, partM: 64, partN: 64, slices: 1, stages: 4, resident: 2, cost: cost{2700, 1230, 1900, 2000}},
	{m: 64, n: 64, k: 64, partM: 32, partN: 32, slices: 1, stages: 3, resident: 3, cost: cost{1870, 850, 1280, 660}},
	{m: 32, n: 32, k: 128, partM: 32, partN: 32, slices: 4, stages: 4, resident: 2, cost: cost{1910, 520, 700, 490}},
	{m: 16, n: 32, k: 128, partM: 16, partN: 32, slices: 4, stages: 4, resident: 2, cost: cost{1500, 320, 500, 480}},
}

var hopperTilings = []tiling{
	{m: 128, n: 256, k: 64, partM: 64, partN: 256, slices: 1, stages: 4, resident: 1, cost: cost{3500, 3800, 3640, 1500}},
	{m: 192, n: 192, k: 64, partM: 64, partN: 192, slices: 1, stages: 3, resident: 1, cost: cost{3600, 3700, 3600, 1100}},
	{m: 192, n: 128, k: 64, partM: 64, partN: 128, slices: 1, stages: 4, resident: 1, cost: cost{3160, 3400, 3400, 1000}},
	{m: 192, n: 64, k: 64, partM: 64, partN: 64, slices: 1, stages: 5, resident: 1, cost: cost{2600, 2600, 2600, 700}},
	{m: 128, n: 192, k: 64, partM: 64, partN: 192, slices: 1, stages: 4, resident: 1, cost: cost{3160, 3400, 3410, 1000}},
	{m: 128, n: 128, k: 64, partM: 64, partN: 128, slices: 1, stages: 6, resident: 1, cost: cost{2700, 3200, 3300, 800}},
	{m: 128, n: 64, k: 64, partM: 128, partN: 64, slices: 1, stages: 4, resident: 2, cost: cost{2500, 2200, 2200, 400}},
	{m: 64, n: 128, k: 64, partM: 64, partN: 128, slices: 1, stages: 4, resident: 2, cost: cost{2500, 2200, 2270, 400}},
	{m: 64, n: 64, k: 64, partM: 64, partN: 64, slices: 1, stages: 6, resident: 2, cost: cost{2160, 1490, 1800, 250}},
}

// doubleTilings are for float64 on matrix cores.
var doubleTilings = []tiling{
	{m: 128, n: 64, k: 16, partM: 64, partN: 32, slices: 1, stages: 4, resident: 2, cost: cost{1880, 149, 228, 2400}},
	{m: 128, n: 64, k: 32, partM: 32, partN: 32, slices: 1, stages: 3, resident: 1, cost: cost{1880, 200, 228, 2400}},
	{m: 128, n: 64, k: 32, partM: 64, partN: 32, slices: 2, stages: 4, resident: 1, cost: cost{1880, 200, 228, 2400}},
	{m: 128, n: 64, k: 16, partM: 32, partN: 32, slices: 1, stages: 4, resident: 2, cost: cost{1880, 200, 228, 2400}},
	{m: 128, n: 128, k: 32, partM: 64, partN: 32, slices: 1, stages: 3, resident: 1, cost: cost{1880, 220, 228, 2400}},
	{m: 64, n: 32, k: 32, partM: 32, partN: 32, slices: 2, stages: 4, resident: 2, cost: cost{1400, 150, 200, 500}},
	{m: 64, n: 64, k: 16, partM: 32, partN: 32, slices: 1, stages: 4, resident: 3, cost: cost{1100, 117, 214, 750}},
	{m: 32, n: 32, k: 32, partM: 16, partN: 16, slices: 1, stages: 3, resident: 4, cost: cost{1390, 120, 167, 310}},
	{m: 16, n: 32, k: 32, partM: 16, partN: 32, slices: 4, stages: 4, resident: 4, cost: cost{1410, 87, 126, 260}},
}
