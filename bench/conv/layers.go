//go:build onednn

package main

import "fmt"

// A layer is a square convolution, padded by half its taps.
type layer struct{ in, size, out, taps, stride, groups int }

func (l layer) String() string {
	kind := ""
	if l.groups > 1 && l.groups == l.in {
		kind = " depthwise"
	} else if l.groups > 1 {
		kind = fmt.Sprintf(" in %d groups", l.groups)
	}
	return fmt.Sprintf("%d×%d/%d %d→%d at %d%s", l.taps, l.taps, l.stride, l.in, l.out, l.size, kind)
}

func (l layer) positions() int { return (l.size+l.taps/2*2-l.taps)/l.stride + 1 }

// networks list their layers in order, with repeats.
var networks = map[string]func() []layer{"resnet50": resnet50, "mobilenetv2": mobilenetV2, "assorted": assorted}

// assorted has other kinds of layer, some of them near where the best solver changes.
func assorted() []layer {
	return []layer{
		{3, 224, 64, 3, 1, 1}, {1, 28, 16, 5, 1, 1}, {64, 128, 3, 3, 1, 1}, {32, 64, 1, 7, 1, 1}, {8, 64, 8, 3, 1, 1}, {16, 32, 16, 3, 1, 1},
		{32, 16, 32, 3, 1, 1}, {64, 8, 64, 3, 1, 1}, {256, 4, 256, 3, 1, 1}, {512, 2, 512, 3, 1, 1}, {512, 14, 512, 3, 1, 1},
		{16, 80, 32, 3, 2, 1}, {48, 35, 64, 5, 1, 1}, {64, 32, 128, 4, 2, 1}, {16, 64, 16, 15, 1, 1},
		{128, 56, 128, 3, 1, 32}, {256, 28, 256, 3, 1, 32}, {512, 14, 512, 3, 2, 32},
		{240, 28, 240, 5, 1, 240}, {672, 14, 672, 5, 2, 672}, {96, 56, 96, 7, 1, 96}, {64, 32, 64, 31, 1, 64},
	}
}

func resnet50() []layer {
	layers, in, size := []layer{{3, 224, 64, 7, 2, 1}}, 64, 56
	for stage, blocks := range []int{3, 4, 6, 3} {
		width := 64 << stage
		for block := range blocks {
			stride := 1
			if block == 0 && stage > 0 {
				stride = 2
			}
			layers = append(layers, layer{in, size, width, 1, 1, 1}, layer{width, size, width, 3, stride, 1}, layer{width, size / stride, 4 * width, 1, 1, 1})
			if block == 0 {
				layers = append(layers, layer{in, size, 4 * width, 1, stride, 1})
			}
			in, size = 4*width, size/stride
		}
	}
	return layers
}

func mobilenetV2() []layer {
	layers, in, size := []layer{{3, 224, 32, 3, 2, 1}}, 32, 112
	for _, stage := range []struct{ expansion, out, blocks, stride int }{
		{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2}, {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1},
	} {
		for range stage.blocks {
			wide := in * stage.expansion
			if wide != in {
				layers = append(layers, layer{in, size, wide, 1, 1, 1})
			}
			layers = append(layers, layer{wide, size, wide, 3, stage.stride, wide}, layer{wide, size / stage.stride, stage.out, 1, 1, 1})
			in, size, stage.stride = stage.out, size/stage.stride, 1
		}
	}
	return append(layers, layer{in, size, 1280, 1, 1, 1})
}
