package hub

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestDownload(t *testing.T) {
	const modelFile, content = "onnx/model.onnx", "weights"
	files := http.StripPrefix("/tiny/bert/resolve/main", http.FileServer(http.FS(fstest.MapFS{modelFile: {Data: []byte(content)}})))
	hub := httptest.NewServer(files)
	defer hub.Close()
	cutShort := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "1000")
		_, _ = w.Write([]byte("[PAD]"))
	}))
	defer cutShort.Close()
	cache := t.TempDir()
	t.Setenv("SHALE_CACHE_DIR", cache)
	want := filepath.Join(cache, "models", "tiny", "bert")

	t.Setenv("HF_ENDPOINT", cutShort.URL)
	_, err := Locate(t.Context(), "tiny/bert", modelFile)
	if left, _ := os.ReadDir(filepath.Join(want, "onnx")); err == nil || len(left) != 0 {
		t.Fatalf("a cut download gave the error %v and left %v", err, left)
	}

	t.Setenv("HF_ENDPOINT", hub.URL+"/")
	for name, cause := range map[string]string{"tiny/absent": "404", "../absent": "neither a folder nor a name"} {
		if _, err := Locate(t.Context(), name, modelFile); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", name, err, cause)
		}
	}
	_, err = Locate(t.Context(), "tiny/bert", modelFile)
	if err != nil {
		t.Fatal(err)
	}

	t.Setenv("HF_ENDPOINT", cutShort.URL) // from here on the cache must do
	folder, err := Locate(t.Context(), "tiny/bert", modelFile)
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(filepath.Join(folder, modelFile))
	if err != nil {
		t.Fatal(err)
	}
	if folder != want || string(got) != content {
		t.Errorf("got %q in %s, want %q in %s", got, folder, content, want)
	}
}
