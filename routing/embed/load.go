package embed

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/zeebo/xxh3"

	"toolsift/routing/embed/bert"
	"toolsift/routing/embed/safetensors"
)

// revision is part of a local model's version, which keeps the stored vectors
// of different encoders apart. Raise it with any change of code that changes
// vectors. Revision 1 computed in float32, and revision 2 in 8 bits.
const revision = 2

// maxWorkspaces bounds the passes that queries run at once on a large machine.
const maxWorkspaces = 16

func openLocal(ctx context.Context, o Options) (*local, error) {
	f, err := findFolder(ctx, o)
	if err != nil {
		return nil, err
	}
	l := &local{folder: f}
	if l.version, err = f.fingerprint(); err != nil {
		return nil, err
	}
	if l.weights, err = os.Open(filepath.Join(f.dir, weightsFile)); err != nil {
		return nil, err
	}
	if err := l.readWeights(ctx); err != nil {
		l.weights.Close()
		return nil, fmt.Errorf("%s: %w", l.weights.Name(), err)
	}
	cores := min(runtime.GOMAXPROCS(0), maxWorkspaces)
	l.queries = newWorkspacePool(cores)
	l.tools = newWorkspacePool(max(1, cores/2))
	return l, nil
}

// fingerprint identifies a model by its content, wherever it lies.
func (f folder) fingerprint() (string, error) {
	h := xxh3.New()
	for _, name := range modelFiles {
		file, err := os.Open(filepath.Join(f.dir, name))
		if err != nil {
			return "", err
		}
		_, err = io.Copy(h, file)
		file.Close()
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("local-%d-%016x", revision, h.Sum64()), nil
}

func (l *local) readWeights(ctx context.Context) error {
	info, err := l.weights.Stat()
	if err != nil {
		return err
	}
	tensors, err := safetensors.Open(l.weights, info.Size())
	if err != nil {
		return err
	}
	l.model, err = bert.Load(ctx, l.network, l.pooling, tensors)
	return err
}
