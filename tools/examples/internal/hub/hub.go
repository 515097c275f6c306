// Package hub finds the files of the examples' models, in a folder or on huggingface.co.
package hub

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/shale-go/shale/hipgo"
)

var hubName = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)

// Locate returns the folder of a model that is given by its folder or its name
// on the hub. It downloads those of the files that the cache lacks.
func Locate(ctx context.Context, model string, files ...string) (string, error) {
	if info, err := os.Stat(model); err == nil && info.IsDir() {
		return model, nil
	}
	if !hubName.MatchString(model) {
		return "", fmt.Errorf("-model %q is neither a folder nor a name such as OWNER/MODEL", model)
	}
	cache, err := hipgo.CacheDir()
	if err != nil {
		return "", fmt.Errorf("%w: set SHALE_CACHE_DIR to a folder for downloads", err)
	}
	folder := filepath.Join(cache, "models", model)
	hub := strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	for _, file := range files {
		path := filepath.Join(folder, file)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		url := hub + "/" + model + "/resolve/main/" + file
		fmt.Fprintf(os.Stderr, "downloading %s to %s\n", url, path)
		if err := download(ctx, url, path); err != nil {
			return "", fmt.Errorf("downloading %s: %w; -model also takes a folder that holds %s",
				model, err, strings.Join(files, ", "))
		}
	}
	return folder, nil
}

// download writes the file by a rename, so that a cut connection leaves nothing.
func download(ctx context.Context, url, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}

	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = io.Copy(partial, response.Body)
	if err := cmp.Or(err, partial.Chmod(0o644), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}
