package graph_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shale-go/shale/graph"
	"github.com/shale-go/shale/hipgo"
	"github.com/shale-go/shale/hipgo/hiptest"
)

const oneAndTwo = "\x00\x00\x80\x3f\x00\x00\x00\x40"

func withDataIn(location string) string {
	return string(weighted(2, field(13, field(1, "location"), field(2, location))))
}

// folderOf makes files, and links where the content is "-> TARGET".
func folderOf(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink && err == nil {
			if err := os.Symlink(target, path); err != nil {
				t.Skip(err)
			}
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestExternalDataStaysInTheFolder(t *testing.T) {
	type files = map[string]string
	for name, c := range map[string]struct {
		files
		refusal string
	}{
		"beside":          {files{"m/model": withDataIn("data"), "m/data": oneAndTwo}, ""},
		"a link within":   {files{"m/model": withDataIn("data"), "m/data": "-> sub/real", "m/sub/real": oneAndTwo}, ""},
		"a linked folder": {files{"m": "-> real", "real/model": withDataIn("data"), "real/data": oneAndTwo}, ""},
		"Hugging Face":    {files{"m/model": "-> ../blobs/1", "m/data": "-> ../blobs/2", "blobs/1": withDataIn("data"), "blobs/2": oneAndTwo}, ""},
		"above":           {files{"m/model": withDataIn("sub/../../private"), "private": oneAndTwo}, "outside the model's folder"},
		"absolute":        {files{"m/model": withDataIn(filepath.Join(folderOf(t, files{"private": oneAndTwo}), "private"))}, "outside the model's folder"},
		"a link out":      {files{"m/model": withDataIn("data"), "m/data": "-> ../private", "private": oneAndTwo}, "leads outside"},
		"a folder out":    {files{"m/model": withDataIn("up/private"), "m/up": "-> ..", "private": oneAndTwo}, "leads outside"},
		"past the blobs":  {files{"m/model": "-> ../blobs/1", "m/data": "-> ../private", "blobs/1": withDataIn("data"), "private": oneAndTwo}, "leads outside"},
		"short":           {files{"m/model": withDataIn("data"), "m/data": "four"}, "has only 4"},
		"a pointer":       {files{"m/model": withDataIn("data"), "m/data": "version https://git-lfs.x/v1\n"}, "data is a Git LFS pointer"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(folderOf(t, c.files), "m", "model")
			if c.refusal == "" {
				wantOutputs(t, open(t, path, onHost), graph.Values{"x": vector(0, 0)}, "[2]:[1 2]")
				return
			}
			m := must(graph.Load(path))
			_, err := graph.Compile(m, onHost)
			if wantError(t, err, graph.ErrModel, c.refusal); strings.Contains(c.refusal, "outside") && len(m.ExternalDataFiles()) > 0 {
				t.Errorf("a saved program would hold %v", m.ExternalDataFiles())
			}
		})
	}
}

func TestSaveSparesTheModelsOwnFiles(t *testing.T) {
	root := folderOf(t, map[string]string{"model": withDataIn("data"), "data": oneAndTwo, "alias": "-> data"})
	m := must(graph.Load(filepath.Join(root, "model")))
	for _, name := range []string{"model", "data", "alias"} {
		_, err := graph.Save(t.Context(), filepath.Join(root, name), m, forCPU)
		wantError(t, err, hipgo.ErrInvalid, "a part of the model")
	}
	wantOutputs(t, open(t, filepath.Join(root, "model"), onHost), graph.Values{"x": vector(0, 0)}, "[2]:[1 2]")
}

// wide has weights that are read only when it is compiled.
func wide(scale float32) *graph.Model {
	s := newSketch()
	return must(s.gives(s.op("MatMul", s.floats("x", -1, 256), s.scaled(s.weights(256, 256), scale))).Model())
}

func TestAFileThatChangesHarmsNoProgram(t *testing.T) {
	in := graph.Values{"x": noise(newSketch().random, 3, 256)}
	want := mustRun(t, open(t, save(t, wide(1), forCPU), onHost), in)
	for _, content := range [][]byte{must(graph.FileOf(wide(1))), must(os.ReadFile(save(t, wide(1), forCPU)))} {
		for _, later := range [][]byte{content[:100], bytes.Repeat([]byte{0xff}, 2*len(content))} {
			path := filepath.Join(folderOf(t, map[string]string{"model": string(content)}), "model")
			m, p := must(graph.Load(path)), open(t, path, onHost)
			if err := os.WriteFile(path, later, 0o666); err != nil {
				t.Fatal(err)
			}
			wantAlike(t, mustRun(t, p, in), want, 0)
			_, err := graph.Compile(m, onHost)
			wantError(t, err, graph.ErrModel, "has changed since it was loaded")
		}
	}
}

func TestAKilledSaveLeavesTheOldOrTheNew(t *testing.T) {
	models := []*graph.Model{wide(1), wide(2)}
	hiptest.KillWhileWriting(t, func(folder string, round int) {
		must(graph.Save(t.Context(), filepath.Join(folder, "saved"), models[round%2], forCPU))
	}, func(folder string) {
		left := must(graph.FileOf(must(graph.Load(filepath.Join(folder, "saved")))))
		if !slices.ContainsFunc(models, func(m *graph.Model) bool { return bytes.Equal(must(graph.FileOf(m)), left) }) {
			t.Fatal("the file holds neither model")
		}
	})
}

func TestASavedIndexMustMakeSense(t *testing.T) {
	whole := must(os.ReadFile(version1))
	var twins string
	for i := range 100 {
		twins += `"` + strings.Repeat("k", i+1) + `":{"offset":32,"size":1000},`
	}
	_, err := graph.LoadBytes(withIndex(whole, `"kernels":{`, `"kernels":{`+twins))
	wantError(t, err, graph.ErrModel, "overlap")
	_, err = graph.LoadBytes(withIndex(whole, `"units":`, `"units":0,"was":`))
	wantError(t, err, graph.ErrModel, "no GPU that exists")
}
