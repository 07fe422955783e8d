package embed

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"toolsift/routing/embed/hub"
)

// Pull makes sure that a model is on disk and that it loads.
// It returns the model's folder.
func Pull(ctx context.Context, o Options) (dir string, err error) {
	o = o.withDefaults()
	if o.URL != "" {
		return "", modelError(o, errors.New("it runs at a remote URL, so there is nothing to download"))
	}
	model, err := openLocal(ctx, o)
	if err != nil {
		return "", modelError(o, err)
	}
	return model.dir, model.weights.Close()
}

// Export pulls a model and copies it to dir as plain files, for an image or an
// offline machine. dir then serves as Options.Model.
func Export(ctx context.Context, o Options, dir string) error {
	from, err := Pull(ctx, o)
	if err != nil {
		return err
	}
	for _, file := range modelFiles {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := copyFile(filepath.Join(dir, file), filepath.Join(from, file)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(to, from string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	return hub.WriteFile(to, f)
}
